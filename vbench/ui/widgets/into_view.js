// Scrolls to the container with this key, unless its top is already on the screen.
export default function ({ data: key }) {
  const box = document.querySelector(`.st-key-${key}`);
  const top = box?.getBoundingClientRect().top;
  if (top < 0 || top > window.innerHeight - 200) box.scrollIntoView({ block: "center", behavior: "smooth" });
}

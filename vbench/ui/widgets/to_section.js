// Scrolls the container with this key to the top of the screen, so that what follows it shows.
export default function ({ data: key }) {
  document.querySelector(`.st-key-${key}`)?.scrollIntoView({ block: "start", behavior: "smooth" });
}

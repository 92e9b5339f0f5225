// On a phone the sidebar covers the page, so it closes after a choice, to show what that changed.
export default function () {
  if (window.vbenchSidebar) return;
  window.vbenchSidebar = true;
  const choices = '[role="option"], .st-key-clear_filters button, [class*="st-key-open_view_"] button';
  const close = (event) => {
    const isChoice =
      event.type === "click"
        ? event.target.closest(choices)
        : event.key === "Enter" && event.target.matches('[role="combobox"][aria-expanded="true"]');
    if (!isChoice || !matchMedia("(max-width: 767px)").matches) return;
    // Once the widget has taken the choice. Without the focus, its list and the keyboard go too.
    setTimeout(() => {
      const button = document.querySelector('[data-testid="stSidebarCollapseButton"] button');
      if (button) document.activeElement.blur();
      button?.click();
    });
  };
  for (const name of ["click", "keydown"]) window.addEventListener(name, close, true);
}

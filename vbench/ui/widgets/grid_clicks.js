// Reports a click on a cell, a prompt or a model of the grid, which is one piece of HTML.
export default function ({ setTriggerValue }) {
  window.vbenchGridClicks?.abort();
  const listening = (window.vbenchGridClicks = new AbortController());
  const report = (event) => {
    const button = event.target.closest?.(".vb-grid button");
    if (button) setTriggerValue("cell", { ...button.dataset });
  };
  window.addEventListener("click", report, { signal: listening.signal });
  return () => listening.abort();
}

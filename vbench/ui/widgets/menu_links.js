// Streamlit's menu links have no query, so in a new tab they would lose the study and filters.
export default function ({ data: shared }) {
  if (window.vbenchMenuLinks) return;
  window.vbenchMenuLinks = true;
  const links = 'a[data-testid*="NavLink"], a[data-testid="stTopNavDropdownLink"]';
  const query = () =>
    new URLSearchParams([...new URLSearchParams(location.search)].filter(([name]) => shared.includes(name)));
  const addQuery = () => {
    for (const link of document.querySelectorAll(links)) link.search = query();
  };
  new MutationObserver(addQuery).observe(document.body, { childList: true, subtree: true });
  for (const name of ["pointerdown", "keydown"]) window.addEventListener(name, addQuery, true);
  const isForNewTab = (event) => event.ctrlKey || event.metaKey || event.shiftKey;
  // Streamlit would open the page in this tab, whatever key is held.
  const leaveToBrowser = (event) => {
    if (isForNewTab(event) && event.target.closest(links)) event.stopPropagation();
  };
  window.addEventListener("click", leaveToBrowser, true);
  // A link in our own HTML would load the whole dashboard again, and the logo would open Overview.
  const followHere = (event) => {
    const isLogo = event.target.closest('[data-testid="stLogoLink"], .stLogo');
    const address = isLogo ? `home?${query()}` : event.target.closest("a.vb-link")?.href;
    if (!address || isForNewTab(event)) return;
    event.preventDefault();
    event.stopPropagation();
    if (!address.includes("&section=")) document.querySelector('[data-testid="stMain"]').scrollTo(0, 0);
    history.pushState({}, "", address);
    window.dispatchEvent(new PopStateEvent("popstate")); // Streamlit then runs the page of the URL
  };
  window.addEventListener("click", followHere, true);
}

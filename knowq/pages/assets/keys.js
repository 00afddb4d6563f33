// "/" goes to the search, and the arrows move between it and its results.
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const box = document.querySelector("#search [name=q]");
  if (event.key === "/" && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    if (box) box.select();
    else location.href = `${document.querySelector(".masthead .name").href}#search`;
    box?.focus();
  }
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const stops = step ? [box, ...document.querySelectorAll("#results .entry h3 a")] : [];
  if (stops.includes(event.target)) {
    event.preventDefault();
    stops[stops.indexOf(event.target) + step]?.focus();
  }
});
window.addEventListener("load", () => {
  if (location.hash === "#search") document.querySelector("#search [name=q]")?.focus();
});

// Every view has an address, which names the fields that are filled in.
function addressOf(form) {
  const fields = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  return location.pathname + (fields.size ? `?${fields}` : "");
}

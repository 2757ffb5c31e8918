// Keep the view on show in the address, so that a reload comes back to it.

addEventListener("click", ({ target }) => {
  const view = target.closest?.("#views > .tab-wrapper [role=tab]")?.dataset.tabId;
  if (view) history.replaceState(null, "", `${location.search}#${view}`);
});

// The member panel, finding members, and moving among tiles with the arrow keys.
(() => {
  const panel = byId("panel");
  let shown = null; // The URL of the member in the panel.
  let only = null; // The state that the viewer singled out.

  const tiles = () => [...document.querySelectorAll(".tile")];
  const load = () => htmx.ajax("GET", shown, { source: panel, target: panel });

  function decorate() {
    const text = byId("find").value.trim().toLowerCase();
    for (const tile of tiles()) {
      const wanted = tile.id.slice(5).toLowerCase().includes(text) && (!only || tile.dataset.state === only);
      tile.classList.toggle("dimmed", !wanted);
      tile.classList.toggle("chosen", tile.href === shown);
    }
    // Tab moves between groups, and the arrow keys within one.
    for (const group of document.querySelectorAll(".tiles.dense")) {
      const stop = group.querySelector(":focus") ?? group.querySelector(".tile:not(.dimmed)");
      for (const tile of group.children) tile.tabIndex = tile === stop ? 0 : -1;
    }
    for (const button of document.querySelectorAll("[data-only]")) {
      button.ariaPressed = String(button.dataset.only === only);
    }
  }

  function close() {
    tiles().find((tile) => tile.href === shown)?.focus();
    shown = null;
    panel.hidden = true;
    decorate();
  }

  on("click", async (event) => {
    const link = event.target.closest(".tile, [data-panel]");
    const state = event.target.closest("[data-only]")?.dataset.only;
    if (state) only = only === state ? null : state;
    if (event.target.closest("#panel [data-close]")) {
      event.preventDefault();
      close();
    } else if (link && !event.metaKey && !event.ctrlKey) {
      event.preventDefault();
      shown = link.href;
      await load();
      panel.hidden = false;
      panel.focus();
    }
    decorate();
  });

  on("keydown", (event) => {
    if (event.key === "Escape" && shown && !byId("dialog").open) close();
    const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
    if (!step || !event.target.matches(".tile")) return;
    event.preventDefault();
    const reachable = tiles().filter((tile) => tile === event.target || !tile.matches(".dimmed"));
    reachable[reachable.indexOf(event.target) + step]?.focus();
  });

  on("input", decorate);
  on("htmx:afterRequest", (event) => {
    if (event.detail.requestConfig.elt.id !== "poll") return;
    if (event.detail.xhr.status === 200) decorate();
    if (shown && !byId("dialog").open && getSelection().isCollapsed) load();
  });
  decorate();
})();

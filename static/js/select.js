// The ticked rows of a list. They are kept by ID, so they survive searching, paging, sorting,
// polling and reloading, until they are cleared or a bulk action on them succeeds.
(() => {
  const storageKey = `selection:${location.pathname}`;
  const isRevisit = performance.getEntriesByType("navigation")[0]?.type !== "navigate";
  const isFromSameList = URL.parse(document.referrer)?.pathname === location.pathname;
  const selectedIds = new Set(isRevisit || isFromSameList ? JSON.parse(sessionStorage.getItem(storageKey)) : []);
  let isBulkDialog = false;

  const getRowCheckboxes = () => [...document.querySelectorAll("#results [name=id]:not(:disabled)")];

  function renderSelection() {
    sessionStorage.setItem(storageKey, JSON.stringify([...selectedIds]));
    const checkboxes = getRowCheckboxes();
    for (const checkbox of checkboxes) checkbox.checked = selectedIds.has(checkbox.value);
    const visibleCount = checkboxes.filter((checkbox) => checkbox.checked).length;
    const selectAll = document.querySelector("#results [data-select-all]");
    if (selectAll) {
      selectAll.checked = visibleCount > 0 && visibleCount === checkboxes.length;
      selectAll.indeterminate = visibleCount > 0 && visibleCount < checkboxes.length;
    }
    const summary = document.querySelector("[data-selection-count]");
    const hiddenCount = selectedIds.size - visibleCount;
    const text = `${selectedIds.size} ticked${hiddenCount ? `, ${hiddenCount} not shown` : ""}`;
    summary.hidden = selectedIds.size === 0;
    if (summary.firstElementChild.textContent !== text) summary.firstElementChild.textContent = text;
  }

  function clearSelection() {
    selectedIds.clear();
    renderSelection();
  }

  on("change", ({ target }) => {
    if (!target.matches("#results [type=checkbox]")) return;
    for (const { value } of target.matches("[data-select-all]") ? getRowCheckboxes() : [target]) {
      if (target.checked) selectedIds.add(value);
      else selectedIds.delete(value);
    }
    renderSelection();
  });

  on("click", ({ target }) => target.closest("[data-clear-selection]") && clearSelection());
  on("htmx:afterSwap", renderSelection);

  on("htmx:configRequest", ({ detail: { elt, target, verb, formData } }) => {
    if (verb !== "get" || target !== byId("dialog")) return;
    isBulkDialog = Boolean(elt.closest("#bulk"));
    if (!isBulkDialog) return;
    formData.delete("id");
    for (const id of selectedIds) formData.append("id", id);
  });

  on("htmx:beforeOnLoad", ({ detail: { xhr, requestConfig } }) => {
    const isDone = xhr.getResponseHeader("HX-Redirect") && !xhr.getResponseHeader("X-Sign-In-Required");
    if (isDone && isBulkDialog && byId("dialog").contains(requestConfig.elt)) clearSelection();
  });

  renderSelection();
})();

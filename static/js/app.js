// Polling, dialogs, and keeping the viewer's place while a page changes under them.
const byId = (id) => document.getElementById(id);
const on = (name, handler) => document.addEventListener(name, handler);
const POLLERS = ["poll", "freshness"];
// Their version is not recorded, so the next poll returns the same changes again.
const discardedPolls = new WeakSet();

function pollNow() {
  for (const id of POLLERS) if (byId(id)) htmx.trigger(byId(id), "poll");
}

on("htmx:configRequest", (event) => {
  const { elt, headers, triggeringEvent } = event.detail;
  if (!POLLERS.includes(elt.id)) return;
  // A settled run no longer changes.
  const still = elt.id === "poll" && document.querySelector("[data-settled]");
  if (document.hidden || (still && triggeringEvent?.type !== "poll")) event.preventDefault();
  else if (elt.id === "poll") headers["X-Live"] = elt.dataset.version;
});

// Ticked rows, an open dialog and a form on the page are all lost by going to the sign-in page.
function hasUserInput() {
  return byId("dialog").open || Boolean(document.querySelector("#page form[method=post]:not([hidden]), [data-selection-count]:not([hidden])"));
}

on("htmx:beforeOnLoad", (event) => {
  const { xhr, requestConfig } = event.detail;
  const notices = document.querySelectorAll("[data-sign-in-notice]");
  if (!xhr.getResponseHeader("X-Sign-In-Required")) return notices.forEach((notice) => notice.remove());
  if (!hasUserInput()) return;
  event.preventDefault();
  const container = byId("dialog").open ? byId("dialog").firstElementChild : byId("page");
  if (!container.querySelector("[data-sign-in-notice]")) container.prepend(byId("sign-in-template").content.cloneNode(true));
  if (!POLLERS.includes(requestConfig.elt.id)) container.querySelector("[data-sign-in-notice]").scrollIntoView({ block: "nearest" });
});

on("htmx:afterRequest", (event) => {
  const { xhr, successful, requestConfig } = event.detail;
  if (xhr.getResponseHeader("X-Sign-In-Required")) return;
  const version = xhr.getResponseHeader("X-Live");
  if (version && !discardedPolls.has(xhr) && byId("poll")) byId("poll").dataset.version = version;
  if (POLLERS.includes(requestConfig.elt.id)) updateOfflineBanner(successful, xhr);
});

function getErrorMessage(xhr) {
  return new DOMParser().parseFromString(xhr.responseText, "text/html").querySelector(".card p")?.textContent;
}

// A 503 from fleetweb names its cause. Any other failure keeps the banner's default text.
function updateOfflineBanner(successful, xhr) {
  const label = byId("offline").querySelector("span");
  label.dataset.defaultText ??= label.textContent;
  const cause = xhr.status === 503 && getErrorMessage(xhr);
  const text = cause ? `${cause} What you see may be out of date.` : label.dataset.defaultText;
  if (label.textContent !== text) label.textContent = text;
  byId("offline").hidden = Boolean(successful);
}

for (const name of ["htmx:responseError", "htmx:sendError", "htmx:timeout"]) {
  on(name, (event) => {
    const { elt, xhr } = event.detail;
    if (POLLERS.includes(elt.id) || elt.id === "panel") return;
    const notice = Object.assign(document.createElement("p"), { className: "notice bad", role: "alert" });
    notice.textContent =
      getErrorMessage(xhr) ??
      "fleetweb did not answer. Check under Activity whether that went through.";
    (byId("dialog").open ? byId("dialog").firstElementChild : byId("page")).prepend(notice);
  });
}

// A page restored from the back/forward cache shows the state from before the user left it.
addEventListener("pageshow", ({ persisted }) => persisted && byId("poll") && location.reload());
on("visibilitychange", pollNow);
on("acted", () => {
  byId("dialog").close();
  pollNow();
  setTimeout(pollNow, 700);
});

// A poll renders controls with their defaults, so one that the user edited is put back.
on("input", ({ target }) => target.matches("#page [id][name]:not([type=checkbox])") && (target.dataset.edited = ""));

function restoreControl(control) {
  const replacement = byId(control.id);
  if (!replacement || replacement === control) return;
  replacement.value = control.value;
  replacement.dataset.edited = "";
  if (control.selectionStart != null) replacement.setSelectionRange(control.selectionStart, control.selectionEnd);
}

// htmx restores focus by ID. Links have none, and scroll positions it does not keep at all.
let place = null;
on("htmx:beforeSwap", (event) => {
  const poller = event.detail.requestConfig.elt;
  // If the filters changed while this poll was out, it describes the previous list.
  const isOutdated = event.detail.xhr.responseURL !== location.href.split("#")[0];
  // Replacing an element between mousedown and mouseup would lose the click.
  if (poller.id === "poll" && (isOutdated || document.querySelector("#page :active"))) {
    discardedPolls.add(event.detail.xhr);
    event.preventDefault();
    return;
  }
  place = {
    editedControls: poller.id === "poll" ? [...document.querySelectorAll("#page [data-edited]")] : [],
    focused: document.activeElement,
    holder: document.activeElement.parentElement?.closest("[id]")?.id,
    open: [...document.querySelectorAll("details[id][open]")].map((each) => each.id),
    scrolled: [...document.querySelectorAll(".scroll[id], .flow[id], .names[id]")].map((each) => [
      each.id,
      each.scrollLeft,
      each.scrollTop,
    ]),
  };
});

on("htmx:afterSwap", (event) => {
  if (event.target === byId("dialog") && !event.target.open) event.target.showModal();
  if (!place) return;
  const { focused, holder, open, scrolled, editedControls } = place;
  for (const control of editedControls.splice(0)) restoreControl(control);
  for (const id of open) byId(id)?.setAttribute("open", "");
  for (const [id, left, top] of scrolled) if (left || top) byId(id)?.scrollTo(left, top);
  if (!focused.isConnected && document.activeElement === document.body) {
    const links = [...(byId(holder)?.querySelectorAll("a") ?? [])];
    (byId(focused.id) ?? links.find((link) => link.href === focused.href))?.focus({ preventScroll: true });
  }
  const news = document.querySelector("[data-announce]")?.textContent ?? "";
  if (byId("announcer").textContent !== news) byId("announcer").textContent = news;
});

on("click", (event) => {
  // A refused dialog may be replaced between the clicks of a double click. The second click would
  // then confirm a plan that the user has not read.
  if (event.detail > 1 && event.target.closest("dialog button.submit")) event.preventDefault();
  if (event.target.closest("[data-print]")) print();
  if (event.target.closest("dialog [data-close]")) {
    event.preventDefault();
    byId("dialog").close();
  }
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (!menu.contains(event.target)) menu.open = false;
  }
});

// On a phone the navigation and the tabs scroll sideways, and may start with their current one hidden.
for (const link of document.querySelectorAll("nav [aria-current]")) {
  const { left, width } = link.getBoundingClientRect();
  link.closest("ul, nav").scrollLeft = left - (innerWidth - width) / 2;
}

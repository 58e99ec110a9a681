// The strategy editor. The server draws it anew after each edit; this merges that into the page.
(() => {
  const form = document.getElementById("editor");
  const IMPORT_FIELDS = ["file", "text", "pick"];
  let unsaved = "unsaved" in form.dataset;
  let isPreviewUpdated = false;

  htmx.defineExtension("morph", {
    handleSwap(style, preview, fragment) {
      if (style !== "morph") return false;
      const focused = document.activeElement;
      morphElement(preview, fragment.querySelector("#preview"));
      isPreviewUpdated = true;
      const added = byId(preview.dataset.focus)?.querySelector("input");
      if (added) {
        added.focus();
        added.select();
      } else if (focused !== document.activeElement || focused.disabled) {
        // Moving an element takes its focus away. If it is gone, Undo is what one may want next.
        const next = [focused, byId("undo"), byId("add-stage")];
        next.find((each) => each.isConnected && !each.disabled).focus();
      }
      return [preview];
    },
  });

  // One request at a time, because each builds on the draft that the one before it returned.
  const queue = [];
  async function send(action) {
    const waiting = queue.slice(1).includes(action);
    if (action.startsWith("save") ? queue.includes(action) : !action && waiting) return;
    if (queue.push(action) > 1) return;
    while (queue.length) {
      for (const notice of document.querySelectorAll("#page > .notice.bad")) notice.remove();
      const request = { source: form, target: "#preview", swap: "morph", values: { do: queue[0] } };
      // A failure is announced by the page's own handler, and the draft stays as it is.
      isPreviewUpdated = false;
      await htmx.ajax("post", form.action, request).catch(() => {});
      const sentAction = queue.shift();
      if (isPreviewUpdated) afterwards(sentAction);
    }
  }

  function afterwards(action) {
    if (action === "import" && !byId("import").querySelector(".error")) {
      for (const name of IMPORT_FIELDS) form.elements[name].value = "";
      byId("import").open = false;
      byId("import").firstElementChild.focus();
    }
    if (action.startsWith("save")) form.querySelector("[aria-invalid=true]")?.focus();
  }

  form.addEventListener("htmx:configRequest", ({ detail: { formData } }) => {
    if (formData.get("do") !== "import") for (const name of IMPORT_FIELDS) formData.delete(name);
    // Only a save has an effect, so a preview needs no idempotency record.
    if (!formData.get("do").startsWith("save")) formData.delete("submission_key");
  });
  form.addEventListener("htmx:beforeOnLoad", ({ detail: { xhr } }) => {
    // Being sent to sign in again is a redirect too, and must not cost the draft.
    if (!xhr.getResponseHeader("X-Saved")) return;
    unsaved = false;
    queue.length = 1;
  });

  let pause;
  form.addEventListener("input", ({ target }) => {
    if (IMPORT_FIELDS.includes(target.name)) return;
    unsaved ||= target.name !== "find";
    clearTimeout(pause);
    pause = setTimeout(send, 150, "");
  });

  form.addEventListener("submit", (event) => {
    clearTimeout(pause);
    unsaved = !event.submitter.hasAttribute("formaction");
    if (!unsaved) return;
    event.preventDefault();
    event.submitter.closest("[data-closes]")?.removeAttribute("open");
    send(event.submitter.value);
  });

  addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

  let dragged = null;
  const mark = (name, element) => {
    form.querySelector(`.${name}`)?.classList.remove(name);
    element?.classList.add(name);
  };
  const landing = ({ target }) => {
    const part = target.closest?.(dragged?.dataset.part === "stage" ? ".stage" : "[data-part]");
    return dragged && part !== dragged ? part : null;
  };
  form.addEventListener("dragstart", (event) => {
    dragged = event.target.closest?.(".grip")?.closest("[data-part]");
    if (!dragged) return;
    event.dataTransfer.setData("application/x-fleetweb", dragged.id);
    event.dataTransfer.setDragImage(dragged, 20, 20);
    mark("dragged", dragged);
  });
  form.addEventListener("dragover", (event) => {
    mark("landing", landing(event));
    if (landing(event)) event.preventDefault();
  });
  form.addEventListener("drop", (event) => {
    if (!landing(event)) return;
    event.preventDefault();
    unsaved = true;
    send(`drop ${dragged.id} ${landing(event).id}`);
  });
  form.addEventListener("dragend", () => {
    dragged = null;
    for (const name of ["dragged", "landing"]) mark(name, null);
  });
})();

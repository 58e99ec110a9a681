// The new-run form. Its controls are the source of truth: a preview is shown only if the form has
// not changed since it was requested, and the values are kept in the history entry for a reload.
(() => {
  const DEBOUNCE_MS = 150;
  const EVIDENCE_POLL_MS = 2000;
  const TOKEN_FIELDS = ["csrfmiddlewaretoken", "submission_key"];
  // These steps have taken effect on the server even if their response is discarded.
  const STEPS_WITH_SIDE_EFFECTS = ["recheck", "evaluate"];
  const form = byId("new-run");
  const preview = byId("preview");
  const pendingSteps = [];
  let isSending = false;
  let isStale = false;
  let isUpdated = false;
  let deferredSubmitter = null;
  let timer;

  const getValues = () => [...new FormData(form)].filter(([name]) => !TOKEN_FIELDS.includes(name));
  const getExclusionInputs = () => [...preview.querySelectorAll("[name=exclude]")];
  const saveValues = () => history.replaceState({ newRunValues: getValues() }, "");

  function restoreValues(values) {
    const excluded = new Set(values.filter(([name]) => name === "exclude").map(([, value]) => value));
    for (const input of getExclusionInputs()) input.checked = excluded.delete(input.value);
    // These members have no checkbox until the preview of the restored strategy arrives.
    for (const value of excluded) preview.append(Object.assign(document.createElement("input"), { type: "hidden", name: "exclude", value }));
    for (const [name, value] of values) {
      const control = name === "exclude" ? null : form.elements[name];
      if (!control) continue;
      // The server must reject a choice that is gone. An empty one would mean "no strategy".
      if (control.options && ![...control.options].some((option) => option.value === value)) {
        control.add(new Option("No longer available", value));
      }
      control.value = value;
      if (value) control.closest("details")?.setAttribute("open", "");
    }
  }

  function schedulePreview(delayMs) {
    clearTimeout(timer);
    timer = setTimeout(sendRequests, delayMs);
  }

  function markStale() {
    isStale = true;
    preview.ariaBusy = "true";
  }

  function pollEvidence() {
    if (preview.querySelector("[data-reads-outstanding]")) schedulePreview(EVIDENCE_POLL_MS);
  }

  async function sendRequests() {
    clearTimeout(timer);
    if (isSending) return;
    isSending = true;
    do {
      const isRefresh = !isStale && !pendingSteps.length;
      const step = pendingSteps[0] ?? (isRefresh && byId("fit") ? "fit" : "");
      isStale = isUpdated = false;
      for (const notice of document.querySelectorAll("#page > .notice.bad")) notice.remove();
      // app.js reports a failure, and the form keeps its values.
      await htmx.ajax("post", location.pathname, { source: preview, target: preview, swap: "morph", values: { step } }).catch(() => {});
      const mustRepeat = isStale && !STEPS_WITH_SIDE_EFFECTS.includes(step);
      if (step && step === pendingSteps[0] && !mustRepeat) {
        pendingSteps.shift();
        if (!isUpdated && !isStale) deferredSubmitter = null;
        if (isUpdated) preview.querySelector("#fit, #fitted")?.focus();
      }
    } while (isStale || pendingSteps.length);
    isSending = false;
    if (deferredSubmitter) form.requestSubmit(deferredSubmitter);
    else if (isUpdated) pollEvidence();
    deferredSubmitter = null;
  }

  htmx.defineExtension("morph", {
    handleSwap(style, target, fragment) {
      if (style !== "morph") return false;
      if (isStale) return [];
      morphElement(preview, fragment.querySelector("#preview"));
      // A step such as "Exclude blocked members" changes the exclusions on the server.
      for (const input of getExclusionInputs()) input.checked = input.defaultChecked;
      isUpdated = true;
      saveValues();
      return [preview];
    },
  });

  // A preview has no effect, so it needs no idempotency record.
  form.addEventListener("htmx:configRequest", ({ detail }) => detail.formData.delete("submission_key"));

  form.addEventListener("input", ({ target }) => {
    // Fitted stages were derived from the previous strategy, and would override the new one.
    if (target.name === "strategy") form.elements.stages.value = "";
    saveValues();
    markStale();
    schedulePreview(DEBOUNCE_MS);
  });

  form.addEventListener("submit", (event) => {
    const step = event.submitter.value;
    if (step === "review" && !pendingSteps.length) return;
    event.preventDefault();
    // The review must include the result of a step that is still in progress.
    if (step === "review") return void (deferredSubmitter = event.submitter);
    if (!pendingSteps.includes(step)) pendingSteps.push(step);
    preview.ariaBusy = "true";
    sendRequests();
  });

  // The browser's own restoration goes by position, and would tick other members.
  form.autocomplete = "off";
  const savedValues = history.state?.newRunValues;
  if (savedValues && JSON.stringify(savedValues) !== JSON.stringify(getValues())) {
    restoreValues(savedValues);
    markStale();
    // htmx attaches the extension when the document is ready.
    on("DOMContentLoaded", () => schedulePreview(0));
  } else pollEvidence();
})();

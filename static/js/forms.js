// Applies to every POST form: the current CSRF token, and one submission at a time.
const RESUBMIT_TIMEOUT_MS = 20_000;

// Signing in again in another tab rotates the cookie, which invalidates the rendered token.
function getCsrfToken() {
  return document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1];
}

(() => {
  const disabledButtons = new Map();

  function unlockForm(form) {
    for (const button of disabledButtons.get(form) ?? []) button.disabled = false;
    disabledButtons.delete(form);
  }

  // On the window, so that it runs after the handlers that submit a form through htmx instead.
  addEventListener("submit", (event) => {
    const form = event.target;
    if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
    if (disabledButtons.has(form)) return event.preventDefault();
    const tokenField = form.elements.csrfmiddlewaretoken;
    tokenField.value = getCsrfToken() ?? tokenField.value;
    const buttons = [...form.elements].filter((control) => control.type === "submit" && !control.disabled);
    disabledButtons.set(form, buttons);
    // Deferred, because a disabled button's name and value would be left out of this submission.
    setTimeout(() => buttons.forEach((button) => (button.disabled = true)));
    // The user may cancel the navigation. The server recognizes a duplicate, so a retry is safe.
    setTimeout(unlockForm, RESUBMIT_TIMEOUT_MS, form);
  });

  addEventListener("pageshow", ({ persisted }) => persisted && [...disabledButtons.keys()].forEach(unlockForm));

  document.addEventListener("htmx:configRequest", ({ detail: { formData } }) => {
    const token = getCsrfToken();
    if (token && formData.has("csrfmiddlewaretoken")) formData.set("csrfmiddlewaretoken", token);
  });

  // The browser cannot report an invalid field inside a closed <details>, and would do nothing.
  document.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);
})();

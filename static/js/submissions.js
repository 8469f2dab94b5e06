// Gives each submission a token, so that the server can tell an accidental repeat from a deliberate one.
// See zolva_site/submit_once.py.
(() => {
  "use strict";

  const HEADER = "X-Zolva-Submission";
  const on = (type, handler) => document.addEventListener(type, handler, true);
  const newToken = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

  // Plain forms get a new token each time the page is shown, including after the Back button.

  let pageToken = newToken();
  addEventListener("pageshow", ({ persisted }) => persisted && (pageToken = newToken()));
  on("formdata", ({ target, formData }) => {
    if (target.getAttribute("method") === "post") formData.set("_submission", pageToken);
  });

  // Double-clicks. By the second click the first may have been answered, and the page may have changed.

  let firstClicked = null;
  let clickedAgain = false;
  on("keydown", () => (clickedAgain = false));
  addEventListener("click", (event) => {
    if (!event.isTrusted) return;
    const control = event.target.closest("button, a");
    clickedAgain = event.detail > 1;
    if (!clickedAgain) firstClicked = control;
    if (clickedAgain && control && control !== firstClicked) {
      // This control appeared under the pointer between the two clicks, so the person did not mean to click it.
      event.preventDefault();
      event.stopImmediatePropagation();
    }
  }, true);

  // With htmx, a token is reused until the server answers it. Sending again after a lost answer is then a repeat.

  const latest = new Map(); // address -> { token, form, answered }

  on("htmx:configRequest", ({ detail: { verb, path, elt, headers } }) => {
    if (verb !== "post") return;
    const previous = latest.get(path);
    if (!previous || (previous.answered && !clickedAgain)) {
      latest.set(path, { token: newToken(), form: elt.closest("form"), answered: false });
    }
    headers[HEADER] = latest.get(path).token;
  });

  on("htmx:beforeOnLoad", ({ detail: { xhr, requestConfig } }) => {
    const sent = latest.get(requestConfig.path);
    if (sent && sent.token === requestConfig.headers[HEADER] && xhr.getResponseHeader(HEADER)) sent.answered = true;
  });

  // Typing in a form starts a new submission, even if the words are the same.
  on("input", ({ target }) => {
    for (const [path, { form }] of latest) if (form && form === target.form) latest.delete(path);
  });

  on("zolva:notice", ({ detail }) => zolva.toast(detail.text));
})();

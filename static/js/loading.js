// A console page is hidden, and ignores keys, until all its scripts have arrived and run.
// Without them, a click would skip its confirmation, and typed text would not be protected.
// This script must come first, to hear of another that fails to arrive.
(() => {
  "use strict";

  const state = document.body.classList;
  let scriptMissing = false;

  addEventListener("error", ({ target }) => (scriptMissing ||= target.matches?.("script[defer]")), true);
  addEventListener("keydown", (event) => state.contains("loading") && event.stopImmediatePropagation(), true);

  document.addEventListener("DOMContentLoaded", () => {
    // console.js asks for confirmations. It sets this as its last step.
    const consoleRan = window.zolva?.toast;
    if (scriptMissing || !consoleRan || !state.contains("loading")) return;
    state.remove("loading");
    // The browser does not focus a hidden field.
    document.querySelector("[autofocus]")?.focus();
  });
})();

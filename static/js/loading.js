// A console page is hidden, and ignores keys, until all its scripts have arrived and run.
// Without them, a click would skip its confirmation, and typed text would not be protected.
// This script must come first, so that it receives the error event of any later script that fails to load.
(() => {
  "use strict";

  const state = document.body.classList;
  let scriptMissing = false;

  addEventListener("error", ({ target }) => (scriptMissing ||= target.matches?.("script[defer]")), true);
  addEventListener("keydown", (event) => state.contains("loading") && event.stopImmediatePropagation(), true);

  document.addEventListener("DOMContentLoaded", () => {
    // Confirmations need console.js, which sets `zolva.toast` as its last step.
    const consoleRan = window.zolva?.toast;
    if (scriptMissing || !consoleRan || !state.contains("loading")) return;
    state.remove("loading");
    // The browser does not focus a hidden field.
    document.querySelector("[autofocus]")?.focus();
  });
})();

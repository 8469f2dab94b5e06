// Warns before a page is left with something typed in a `data-guarded` element and not saved.
(() => {
  "use strict";

  // An editor's form and text are saved apart, so saving one must not quietly drop what was typed in the other.
  const unsaved = new Set(document.querySelectorAll("form[data-unsaved]"));
  const label = document.querySelector("[data-dirty]");
  const showUnsaved = () => label?.toggleAttribute("hidden", !unsaved.has(label.closest("form")));
  let submitting = null;
  document.addEventListener("input", ({ target }) => {
    if (target.form?.method === "post" && target.closest("[data-guarded]")) unsaved.add(target.form);
    submitting = null;
    showUnsaved();
  });
  document.addEventListener("submit", ({ target }) => (submitting = target));
  window.addEventListener("beforeunload", (event) => {
    if ([...unsaved].some((form) => form !== submitting)) event.preventDefault();
  });
  showUnsaved();
})();

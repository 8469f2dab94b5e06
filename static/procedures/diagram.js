// Keeps the current step, or the first changed one, in view in a diagram that scrolls by itself.
// The page itself does not move.
(() => {
  "use strict";

  // A swap elsewhere on the page must not undo the reader's own scrolling.
  const shown = new WeakSet();

  function showCurrentStep() {
    for (const frame of document.querySelectorAll(".flow-window")) {
      const diagram = frame.querySelector(".flow");
      if (!diagram || shown.has(diagram)) continue;
      shown.add(diagram);
      const boxes = [...frame.querySelectorAll(".current, .added, .changed, .removed")].map((box) => box.getBoundingClientRect());
      const step = boxes.find((box) => box.height > 0); // The other is in the layout that is hidden.
      const view = frame.getBoundingClientRect();
      if (!step || (step.top >= view.top && step.bottom <= view.bottom)) continue;
      frame.scrollTop += step.top - view.top - (view.height - step.height) / 2;
    }
  }

  document.addEventListener("htmx:afterSettle", showCurrentStep);
  showCurrentStep();
})();

// Keeps the current step in view in a diagram that scrolls by itself. The page itself does not move.
(() => {
  "use strict";

  function showCurrentStep() {
    for (const frame of document.querySelectorAll(".flow-window")) {
      const boxes = [...frame.querySelectorAll(".current")].map((box) => box.getBoundingClientRect());
      const step = boxes.find((box) => box.height > 0); // The other is in the layout that is hidden.
      const view = frame.getBoundingClientRect();
      if (!step || (step.top >= view.top && step.bottom <= view.bottom)) continue;
      frame.scrollTop += step.top - view.top - (view.height - step.height) / 2;
    }
  }

  document.addEventListener("htmx:afterSettle", showCurrentStep);
  showCurrentStep();
})();

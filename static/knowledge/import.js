// The server refuses a request that is too large before any page can explain it, so the browser checks first.
(() => {
  "use strict";

  const form = document.getElementById("import");
  const input = form.querySelector("input[type=file]");
  const status = form.querySelector("[data-working]");

  input.addEventListener("change", () => {
    const { maxFiles, maxBytes, tooMuch } = input.dataset;
    const bytes = [...input.files].reduce((sum, file) => sum + file.size, 0);
    const fits = input.files.length <= Number(maxFiles) && bytes <= Number(maxBytes);
    input.setCustomValidity(fits ? "" : tooMuch);
    input.reportValidity();
  });

  // A refused form loses its files, so the first import asks for an agent before it is sent.
  const agents = [...form.querySelectorAll("input[data-choose-one]")];
  const checkAgents = () => {
    const isNeeded = !form.elements.change.value && !agents.some((box) => box.checked);
    agents[0]?.setCustomValidity(isNeeded ? agents[0].dataset.chooseOne : "");
  };
  form.addEventListener("change", checkAgents);
  checkAgents();

  form.addEventListener("submit", () => (status.textContent = status.dataset.working));
  addEventListener("pageshow", () => (status.textContent = ""));
})();

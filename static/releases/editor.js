// The file editor: line numbers, and errors at their line.
(() => {
  "use strict";

  const text = document.getElementById("text");
  if (!text) return;
  const rows = document.querySelector(".source-lines");

  function mirror() {
    const lines = text.value.split("\n");
    const shown = [...rows.children];
    // Only the stretch that changed is redrawn, so typing stays quick in a long file.
    let head = 0;
    let tail = 0;
    const limit = Math.min(lines.length, shown.length);
    while (head < limit && shown[head].textContent === lines[head]) head++;
    while (tail < limit - head && shown.at(-1 - tail).textContent === lines.at(-1 - tail)) tail++;
    const fresh = document.createDocumentFragment();
    for (const line of lines.slice(head, lines.length - tail)) {
      fresh.appendChild(document.createElement("div")).textContent = line;
    }
    for (const row of shown.slice(head, shown.length - tail)) row.remove();
    rows.insertBefore(fresh, rows.children[head] ?? null);
    text.scrollTop = 0;
  }

  function markErrors() {
    for (const row of rows.querySelectorAll(".wrong")) row.classList.remove("wrong");
    const errors = document.querySelectorAll("#findings [data-line]");
    for (const error of errors) rows.children[error.dataset.line - 1]?.classList.add("wrong");
    text.ariaInvalid = String(errors.length > 0);
  }

  document.addEventListener("click", ({ target }) => {
    const line = Number(target.closest("#findings [data-line]")?.dataset.line);
    if (!line) return;
    const lines = text.value.split("\n");
    const start = lines.slice(0, line - 1).reduce((length, one) => length + one.length + 1, 0);
    text.focus({ preventScroll: true });
    text.setSelectionRange(start, start + (lines[line - 1] ?? "").length);
    rows.children[line - 1]?.scrollIntoView({ block: "nearest" });
  });

  const scroller = document.querySelector(".source-scroll");
  const preview = document.querySelector(".preview-scroll");
  function followInPreview() {
    const room = scroller.scrollHeight - scroller.clientHeight;
    if (preview && room > 0) preview.scrollTop = (scroller.scrollTop / room) * (preview.scrollHeight - preview.clientHeight);
  }

  text.addEventListener("input", mirror);
  scroller.addEventListener("scroll", followInPreview);
  document.addEventListener("htmx:oobAfterSwap", () => {
    markErrors();
    followInPreview();
  });
  mirror();
  markErrors();
})();

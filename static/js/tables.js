// Copies each column's heading to its cells, so that a phone can show a row as a card (static/css/phone.css).
(() => {
  "use strict";

  function visibleText(heading) {
    const copy = heading?.cloneNode(true);
    copy?.querySelectorAll(".sr-only").forEach((hint) => hint.remove());
    return copy?.textContent.trim() ?? "";
  }

  function labelRow(row, headings) {
    const title = row.querySelector(".row-link")?.closest("th, td") ?? row.querySelector("th");
    let column = 0;
    for (const cell of row.cells) {
      if (!cell.children.length && !cell.textContent.trim()) cell.replaceChildren();
      if (cell === title) cell.dataset.title = "";
      else if (cell.colSpan === 1 && headings[column]) cell.dataset.label = headings[column];
      column += cell.colSpan;
    }
  }

  function labelTables() {
    for (const table of document.querySelectorAll(".table:not(.fields, .chart .table)")) {
      // Two columns fit as they are, and their headings may be in the body.
      if (!table.tHead && [...table.rows].every((row) => row.cells.length <= 2)) continue;
      const headings = [...(table.tHead?.rows[0]?.cells ?? [])].flatMap((cell) => Array(cell.colSpan).fill(visibleText(cell)));
      table.classList.add("stacked");
      for (const row of table.querySelectorAll(":scope > tbody > tr")) labelRow(row, headings);
    }
  }

  for (const type of ["htmx:afterSettle", "zolva:refreshed"]) document.addEventListener(type, labelTables);
  labelTables();
})();

// The form of a procedure's step: its rows, its lists of values, and the preview of what is typed.
(() => {
  "use strict";

  const form = document.getElementById("step-form");
  const parts = document.getElementById("preview-parts");
  const all = (selector, root = form) => [...root.querySelectorAll(selector)];
  const BOXES = "textarea, input[type=text]";

  // Tells the file editor that there is something to save, and asks for a new preview.
  const edited = (field = form.elements.position) => field.dispatchEvent(new Event("input", { bubbles: true }));
  form.addEventListener("input", ({ target }) => target.matches(".picker") || htmx.trigger(parts, "edited"));

  // Rows of values and of branches. The server reads them in the order in which they are on the page.

  function addRow(name) {
    const keys = all(`[name=${name}]`).map((field) => field.value);
    let number = keys.length;
    while (keys.includes(`new${number}`)) number++;
    const rows = document.getElementById(name);
    const markup = document.getElementById(`new-${name}`).innerHTML;
    rows.insertAdjacentHTML("beforeend", markup.replaceAll("__key__", `new${number}`));
    fillPickers();
    rows.lastElementChild.querySelector(BOXES).focus();
  }

  form.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-add-row], [data-row]");
    if (!button) return;
    const row = button.closest(".form-row");
    if (button.dataset.addRow) {
      addRow(button.dataset.addRow);
    } else if (button.dataset.row === "remove") {
      form.querySelector(`[data-add-row=${row.parentElement.id}]`).focus();
      row.remove();
    } else if (row.previousElementSibling) {
      row.after(row.previousElementSibling);
    }
    edited();
  });

  // The lists of values. Only a branch can use what its own step finds.

  const offered = (name) => all("[data-offered]", parts).find((each) => each.dataset.offered === name)?.innerHTML ?? "";
  const filledWith = new WeakMap();

  function optionsFor(picker) {
    const { field } = picker.dataset;
    if (field === "source") return offered("lists");
    if (field === "source_id" || field === "source_label") {
      return offered(`items of ${picker.closest(".value").querySelector("[name$=-source]").value.trim()}`);
    }
    return (picker.closest(".branch") ? offered("own") : "") + offered("earlier");
  }

  function fillPickers() {
    for (const picker of all(".picker")) {
      const options = optionsFor(picker);
      if (filledWith.get(picker) === options) continue;
      filledWith.set(picker, options);
      picker.length = 1;
      picker.insertAdjacentHTML("beforeend", options);
      picker.hidden = options === "";
    }
  }

  // A field may have a box for each language. A value goes into the one that last had the cursor.
  const lastBox = new WeakMap();
  form.addEventListener("focusin", ({ target }) => {
    if (target.matches(BOXES) && target.closest(".picking")) lastBox.set(target.closest(".picking"), target);
  });

  function insert(picker) {
    const field = picker.closest(".picking");
    const box = lastBox.get(field) ?? field.querySelector(BOXES);
    const reference = picker.value;
    picker.value = "";
    if (picker.dataset.picker === "name") {
      box.value = reference;
    } else {
      const [start, end] = lastBox.has(field) ? [box.selectionStart, box.selectionEnd] : [box.value.length, box.value.length];
      box.setRangeText(`{${reference}}`, start, end, "end");
      // The field's name is still to be typed, so the cursor stays inside the braces.
      if (reference.endsWith(".")) box.setSelectionRange(box.selectionEnd - 1, box.selectionEnd - 1);
    }
    box.focus();
    edited(box);
  }

  // On some systems an arrow key changes a closed list at once, so a choice by keyboard waits for Enter.
  let isBrowsing = false;
  form.addEventListener("keydown", (event) => {
    if (!event.target.matches(".picker")) return;
    isBrowsing = event.key !== "Enter";
    setTimeout(() => (isBrowsing = false));
    if (event.key !== "Enter" || !event.target.value) return;
    event.preventDefault();
    insert(event.target);
  });
  form.addEventListener("change", ({ target }) => {
    if (target.matches(".picker") && target.value && !isBrowsing) insert(target);
  });

  // The server's answers

  function showProblems() {
    const found = new Map(all("[data-found]", parts).map((each) => [each.dataset.found, each.innerHTML]));
    for (const place of all("[data-problems]")) {
      const markup = found.get(place.dataset.problems) ?? "";
      if (place.innerHTML !== markup) place.innerHTML = markup;
    }
    // The preview repeats each error of a refused save that still applies.
    for (const error of all(".error")) error.remove();
    for (const box of all("[aria-invalid]")) if (!found.has(box.name)) box.removeAttribute("aria-invalid");
    if (!form.querySelector(".problems > .text-danger")) document.getElementById("not-saved")?.remove();
  }

  form.addEventListener("htmx:afterSwap", ({ target }) => {
    fillPickers();
    if (target === parts) showProblems();
    else htmx.trigger(parts, "edited"); // A tool's fields have arrived.
  });

  fillPickers();
  document.addEventListener("DOMContentLoaded", () => {
    // After a conflict, the page has what was typed but the diagram does not.
    if (document.getElementById("conflict")) setTimeout(() => htmx.trigger(parts, "edited"));
    setTimeout(() => form.querySelector("[aria-invalid=true]")?.focus());
  });
})();

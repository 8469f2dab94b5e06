// The keyboard and the focus, on every page of the console. An element gets a shortcut with `data-key`.
//
// 1. Typed words never trigger shortcuts, even if the cursor is not in a field.
// 2. A live update never moves the focus or loses typed text.
// 3. A key press alone never makes a decision. Ctrl+Enter submits only the form that has the cursor, and a
//    button that decides something must ask for confirmation, with `data-confirm` or `hx-confirm`.
(() => {
  "use strict";

  const all = (selector) => [...document.querySelectorAll(selector)];
  const on = (type, handler) => document.addEventListener(type, handler);
  const isField = (element) =>
    element.matches("input:not([type=checkbox], [type=radio], [type=submit]), textarea, select");

  // The shortcuts of this page

  const shortcutsOn = document.getElementById("shortcuts-on");
  shortcutsOn.checked = localStorage.getItem("zolva.shortcuts") !== "off";
  shortcutsOn.onchange = () => localStorage.setItem("zolva.shortcuts", shortcutsOn.checked ? "on" : "off");

  const shortcuts = () =>
    all("[data-key]").filter((element) => !element.disabled && !element.closest("dialog:not([open]), form[hidden]"));

  function shortcutFor(key) {
    const within = document.querySelector("dialog[open]") ?? document;
    const matches = shortcuts().filter((one) => one.dataset.key === key && within.contains(one));
    const inSameForm = matches.find((one) => one.form && one.form === document.activeElement.form);
    return key === "mod+Enter" ? inSameForm : (inSameForm ?? matches[0]);
  }

  function listShortcuts() {
    const byKey = new Map(shortcuts().map((element) => [element.dataset.key, element]));
    const rows = [...byKey].flatMap(([key, element]) => {
      const copy = element.cloneNode(true);
      copy.querySelectorAll("kbd").forEach((hint) => hint.remove());
      const term = document.createElement("dt");
      term.appendChild(document.createElement("kbd")).textContent = key.replace("mod+", "Ctrl/⌘ ");
      const meaning = document.createElement("dd");
      meaning.textContent =
        element.dataset.keyLabel ?? element.ariaLabel ?? element.labels?.[0]?.textContent ?? copy.textContent;
      return [term, meaning];
    });
    document.querySelector("#shortcuts dl").replaceChildren(...rows);
  }

  on("click", ({ target }) => target.closest("[data-open=shortcuts]") && listShortcuts());

  // Telling typed words from shortcuts

  // A key that leaves the page or sends something waits this long, in case it is the first letter of a word.
  const WORD_GAP_MS = 350;
  let delayed = null;
  // True when someone is typing outside any field. Keys then do nothing until they press Esc or Tab, or click.
  let paused = false;

  function setPaused(value) {
    paused = value;
    clearTimeout(delayed?.timer);
    delayed = null;
  }

  function pressAfterGap(key) {
    clearTimeout(delayed?.timer);
    const timer = setTimeout(() => {
      delayed = null;
      shortcutFor(key)?.click();
    }, WORD_GAP_MS);
    delayed = { key, timer };
  }

  function refuseTyping(event) {
    event.preventDefault();
    setPaused(true);
    zolva.toast(document.getElementById("toasts").dataset.typing);
  }

  function characterOutsideBox(event) {
    const { key } = event;
    const continuesWord = delayed && delayed.key !== key;
    if (continuesWord) return refuseTyping(event);
    if (key === " " || event.repeat) return;
    const element = shortcutFor(key);
    if (!element) return refuseTyping(event);
    event.preventDefault();
    if (element.matches("a, button:not([type=button])")) return pressAfterGap(key);
    if (element.matches("input, textarea, select")) element.focus();
    if (!isField(element)) element.click();
  }

  function escape(event) {
    for (const menu of all(".menu[open]")) menu.open = false;
    if (!isField(event.target) || event.target.closest("dialog")) return;
    event.preventDefault(); // A search box would also empty itself.
    event.target.blur();
  }

  on("keydown", (event) => {
    const { target, key } = event;
    // Autofill sends this event with no key.
    if (!key || event.defaultPrevented || event.isComposing || event.altKey) return;
    const modified = event.ctrlKey || event.metaKey;
    const isCharacter = key.length === 1 && !modified;
    if (key === "Escape" || key === "Tab") setPaused(false);
    if (key === "Escape") return escape(event);
    if (paused && (isCharacter || key === "Enter")) return refuseTyping(event);
    if (key === "Enter" && !event.shiftKey && target.matches("[data-enter-submits]")) {
      event.preventDefault();
      target.form.requestSubmit();
    } else if (modified) {
      const button = shortcutFor(`mod+${key}`);
      if (button) event.preventDefault();
      if (!event.repeat) button?.click();
    } else if (isCharacter && !isField(target) && shortcutsOn.checked) {
      characterOutsideBox(event);
    }
  });

  on("pointerdown", () => setPaused(false));
  on("focusin", ({ target }) => isField(target) && setPaused(false));

  // Live updates: any swap that answers a GET

  function identity(element) {
    if (element.id) return element.id;
    const address = ["action", "hx-post"].map((name) => element.form?.getAttribute(name));
    const label = element.matches("a, button, summary") ? element.textContent : "";
    const choice = element.type === "radio" ? element.value : "";
    return JSON.stringify([element.tagName, element.name, element.getAttribute("href"), address, label, choice]);
  }

  // The element that replaced `old` in a live update. Null unless exactly one element matches.
  function successorOf(old) {
    const alike = all(old.localName).filter((element) => identity(element) === identity(old));
    return alike.length === 1 ? alike[0] : null;
  }

  const edited = new Set();
  on("input", ({ target }) => edited.add(target));

  function restoreValue(old) {
    const field = successorOf(old);
    if (!field || old.type === "file") return;
    if (!old.matches("[type=checkbox], [type=radio]")) field.value = old.value;
    else if (field.value === old.value) field.checked = old.checked;
    edited.add(field);
  }

  function restoreFocus(old) {
    const element = successorOf(old);
    element?.focus({ preventScroll: true });
    if (element && typeof old.selectionStart === "number") element.setSelectionRange(old.selectionStart, old.selectionEnd);
    if (isField(old) && document.activeElement !== element) setPaused(true);
  }

  let focused = null;
  on("htmx:beforeSwap", ({ detail }) => {
    const live = detail.requestConfig.verb === "get";
    focused = live ? document.activeElement : null;
    if (live && detail.target.querySelector("dialog[open]")) detail.shouldSwap = false;
  });

  on("htmx:afterSwap", ({ detail }) => {
    for (const old of [...edited].filter((field) => !field.isConnected)) {
      edited.delete(old);
      if (detail.requestConfig?.verb === "get") restoreValue(old);
    }
    if (focused && !focused.isConnected) restoreFocus(focused);
    focused = null;
  });
})();

// Shared behaviour that a page turns on with a data- attribute. Pages contain no inline scripts.
(() => {
  "use strict";

  const all = (selector) => [...document.querySelectorAll(selector)];
  const on = (type, handler, capture = false) => document.addEventListener(type, handler, capture);
  const toasts = document.getElementById("toasts");

  function toast(text) {
    if ([...toasts.children].some((shown) => shown.textContent === text)) return;
    const note = toasts.appendChild(Object.assign(document.createElement("p"), { textContent: text }));
    setTimeout(() => note.remove(), 6000);
  }

  // Times, in the viewer's zone

  const language = document.documentElement.lang;
  const day = { day: "numeric", month: "short", year: "numeric" };
  const clock = { hour: "2-digit", minute: "2-digit" };
  const formats = {
    "": new Intl.DateTimeFormat(language, { ...day, ...clock }),
    date: new Intl.DateTimeFormat(language, day),
    clock: new Intl.DateTimeFormat(language, clock),
    full: new Intl.DateTimeFormat(language, { dateStyle: "full", timeStyle: "long" }),
  };
  const relativeFormat = new Intl.RelativeTimeFormat(language, { numeric: "auto", style: "short" });

  function relative(moment) {
    const seconds = (moment - Date.now()) / 1000;
    for (const [unit, length] of [["day", 86400], ["hour", 3600], ["minute", 60]]) {
      if (Math.abs(seconds) >= length) return relativeFormat.format(Math.trunc(seconds / length), unit);
    }
    return relativeFormat.format(0, "second");
  }

  function showTimes() {
    for (const element of all("time[data-style]")) {
      const moment = new Date(element.dateTime);
      const style = element.dataset.style;
      const text = style === "relative" ? relative(moment) : (formats[style] ?? formats[""]).format(moment);
      if (element.textContent === text) continue;
      element.textContent = text;
      element.title = formats.full.format(moment);
    }
  }

  // Boxes that scroll to their newest line, unless the reader has scrolled back

  const scrolledBack = new WeakSet();
  on("scroll", ({ target }) => {
    if (!target.matches?.("[data-scroll-end]")) return;
    const atEnd = target.scrollHeight - target.scrollTop - target.clientHeight < 60;
    scrolledBack[atEnd ? "delete" : "add"](target);
  }, true);

  function refresh() {
    showTimes();
    for (const box of all("[data-scroll-end]")) if (!scrolledBack.has(box)) box.scrollTop = box.scrollHeight;
  }

  // Confirmation

  // A fingerprint of what a button would ask and send. It omits the CSRF token, which differs on every render.
  function effectOf(button) {
    const names = ["name", "value", "action", "formaction", "hx-post", "hx-confirm", "data-confirm"];
    const attributes = [button, button.form].map((element) => names.map((name) => element?.getAttribute(name)));
    const fields = [...new FormData(button.form ?? undefined)].filter(([name]) => name !== "csrfmiddlewaretoken");
    return JSON.stringify([attributes, fields]);
  }

  let confirmed = false;

  // A live update may replace the button while its dialog is open. Go ahead only if the new button does the same.
  function pressRedrawn(effect) {
    const button = all("button:enabled").find((one) => effectOf(one) === effect);
    if (!button) return toast(toasts.dataset.changed);
    htmx.process(button.form ?? button);
    button.click();
  }

  function ask(question, button, proceed) {
    const dialog = document.getElementById("confirm");
    const yes = dialog.querySelector("[value=yes]");
    yes.dataset.label ??= yes.textContent;
    const label = [...button.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE);
    yes.textContent = label.map((node) => node.data).join("").trim() || yes.dataset.label;
    yes.classList.toggle("danger", button.classList.contains("danger"));
    document.getElementById("confirm-text").textContent = question;
    const effect = effectOf(button);
    dialog.returnValue = "";
    dialog.onclose = () => {
      if (dialog.returnValue !== "yes") return;
      confirmed = true;
      try {
        if (button.isConnected && effectOf(button) === effect) proceed();
        else pressRedrawn(effect);
      } finally {
        confirmed = false;
      }
    };
    dialog.showModal();
  }

  on("submit", (event) => {
    const { target: form, submitter } = event;
    const question = submitter?.dataset.confirm ?? form.dataset.confirm;
    if (!question || confirmed) return;
    event.preventDefault();
    event.stopPropagation();
    ask(question, submitter ?? form, () => form.requestSubmit(submitter));
  }, true);

  on("htmx:confirm", (event) => {
    const { question, elt, triggeringEvent, issueRequest } = event.detail;
    if (!question) return;
    event.preventDefault();
    if (confirmed) issueRequest(true);
    else ask(question, triggeringEvent?.submitter ?? elt, () => issueRequest(true));
  });

  // Dialogs, copying and filters

  async function copy(source) {
    try {
      await navigator.clipboard.writeText(source.value ?? source.textContent);
      toast(toasts.dataset.copied);
    } catch {
      // Browsers offer no clipboard API on a plain-HTTP page, so select the text for the person to copy.
      if (source.select) source.select();
      else getSelection().selectAllChildren(source);
      toast(toasts.dataset.notCopied);
    }
  }

  on("click", ({ target }) => {
    for (const menu of all(".menu[open]")) if (!menu.contains(target)) menu.open = false;
    const opens = target.closest("[data-open]")?.dataset.open;
    if (opens) document.getElementById(opens).showModal();
    target.closest("[data-close]")?.closest("dialog").close();
    const copies = target.closest("[data-copy]")?.dataset.copy;
    if (copies) copy(document.querySelector(copies));
  });

  on("change", ({ target }) => {
    if (target.matches("select, [type=checkbox], [type=radio]")) target.closest("form[data-autosubmit]")?.requestSubmit();
  });

  // htmx

  // A page that refreshes itself must not keep an absent person signed in.
  let touched = false;
  for (const type of ["pointerdown", "keydown"]) on(type, () => (touched = true), true);
  on("htmx:configRequest", ({ detail }) => {
    if (!touched) detail.headers["X-Zolva-Background"] = "1";
    touched = false;
  });
  on("htmx:afterRequest", ({ detail }) => {
    if (detail.xhr.status >= 200 && detail.xhr.status < 300 && detail.elt.matches("form[data-reset]")) detail.elt.reset();
  });
  on("htmx:responseError", ({ detail }) => toast(toasts.dataset[detail.xhr.status === 403 ? "forbidden" : "failed"]));
  on("htmx:sendError", () => toast(toasts.dataset.offline));
  on("htmx:afterSwap", refresh);
  on("htmx:oobAfterSwap", refresh);

  refresh();
  setInterval(showTimes, 30_000);
  window.zolva = { toast, refresh };
})();

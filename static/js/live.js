// Refreshes each element that has `data-live` and an `id` from the server, or marks it as stale.
//
// One request serves the header and the page, so the two always agree. A part that is in use is never replaced.
(() => {
  "use strict";

  const INTERVAL = 15_000;
  const TIMEOUT = 10_000;
  const byId = (id) => document.getElementById(id);
  const within = (root, selector) => [...root.querySelectorAll(selector)];
  const FIELDS = "input:not([type=hidden]), select, textarea";

  // A part's markup without its CSRF token, which differs on every render.
  const markupOf = (part) => part.outerHTML.replace(/name="csrfmiddlewaretoken" value="\w+"/g, "");
  // The markup as the server sent it. This file loads before the scripts that change the page.
  const drawn = new Map(within(document, "[data-live]").map((part) => [part.id, markupOf(part)]));
  const followsPage = document.querySelector("main [data-live]") !== null;
  const address = () => (followsPage ? location.href : document.body.dataset.frameUrl);

  // Whether a part may be replaced

  function holdsInput(field) {
    if (["checkbox", "radio"].includes(field.type)) return field.checked !== field.defaultChecked;
    if (field.matches("select")) return field.selectedIndex !== Math.max(0, [...field.options].findIndex((one) => one.defaultSelected));
    return field.value !== field.defaultValue || (field.form?.method === "post" && field.value !== "");
  }

  let pressed = null;
  addEventListener("pointerdown", ({ target }) => (pressed = target), true);
  for (const type of ["pointerup", "pointercancel", "blur"]) addEventListener(type, ({ target }) => {
    if (type !== "blur" || target === window) pressed = null;
  }, true);

  function inUse(part) {
    const selection = getSelection();
    const asking = document.querySelector("dialog[open]") && part.querySelector("form, dialog");
    return Boolean(
      asking ||
        part.contains(pressed) ||
        (!selection.isCollapsed && selection.containsNode(part, true)) ||
        within(part, FIELDS).some((field) => field === document.activeElement || holdsInput(field)),
    );
  }

  // Replacing a part

  // Identifies a control across renders. A link's text is left out, because it may be a figure that has changed.
  function purposeOf(control) {
    if (control.matches("a")) return `${control.className.split(" ")[0]} ${control.getAttribute("href")}`;
    const hidden = control.form ? within(control.form, "[type=hidden]:not([name=csrfmiddlewaretoken])") : [];
    const action = control.form?.getAttribute("action");
    return JSON.stringify([control.tagName, control.textContent, action, hidden.map((field) => field.value)]);
  }

  function counterpart(control, part, fresh) {
    const alike = (root) => within(root, control.tagName).filter((one) => purposeOf(one) === purposeOf(control));
    return alike(fresh)[alike(part).indexOf(control)];
  }

  // Returns false, and changes nothing, if the focused control has no counterpart in the fresh markup.
  function replace(part, fresh) {
    const focused = part.contains(document.activeElement) ? document.activeElement : null;
    const successor = focused && counterpart(focused, part, fresh);
    if (focused && !successor) return false;
    for (const summary of within(part, "details[open] > summary")) {
      counterpart(summary, part, fresh)?.parentElement.setAttribute("open", "");
    }
    const scrolled = within(part, ".table-wrap").map((box) => box.scrollLeft);
    part.replaceWith(fresh);
    within(fresh, ".table-wrap").forEach((box, index) => (box.scrollLeft = scrolled[index] ?? 0));
    htmx.process(fresh);
    successor?.focus({ preventScroll: true });
    return true;
  }

  function follow(page) {
    for (const [id, before] of drawn) {
      const [part, fresh] = [byId(id), page.getElementById(id)];
      if (!part) continue;
      const markup = fresh && markupOf(fresh);
      const current = markup === before || (fresh !== null && !inUse(part) && replace(part, fresh));
      if (current) drawn.set(id, markup);
      part.toggleAttribute("data-stale", !current);
    }
    byId("page-behind").hidden = !document.querySelector("main [data-stale]");
  }

  // Asking the server

  let heardAt = new Date();

  function showConnection(connected) {
    if (connected) heardAt = new Date();
    document.body.classList.toggle("disconnected", !connected);
    byId("not-updated").hidden = connected;
    byId("page-disconnected").hidden = connected || !followsPage;
    for (const time of within(document, "#not-updated time, #page-disconnected time")) time.dateTime = heardAt.toISOString();
    zolva.refresh();
  }

  async function askServer() {
    if (zolva.session.isLocked()) return;
    let page;
    try {
      const headers = { "X-Zolva-Background": "1", "X-Zolva-Live": "1" };
      const answer = await fetch(address(), { headers, redirect: "manual", signal: AbortSignal.timeout(TIMEOUT) });
      if (answer.ok) page = new DOMParser().parseFromString(await answer.text(), "text/html");
      else if (answer.type !== "opaqueredirect") return showConnection(false);
    } catch {
      return showConnection(false);
    }
    if (page?.body.dataset.user !== document.body.dataset.user) {
      // The sign-in has ended, or this page has moved.
      if ((await zolva.session.check()) !== "signed out") showConnection(false);
      return;
    }
    follow(page);
    showConnection(true);
    document.dispatchEvent(new Event("zolva:refreshed"));
  }

  // One request at a time, so that an old answer cannot follow a newer one.
  let asking = Promise.resolve();
  const refresh = () => (asking = asking.then(askServer, askServer));

  setInterval(() => document.hidden || refresh(), INTERVAL);
  document.addEventListener("visibilitychange", async () => {
    // The sign-in is checked first. Of two requests on an idle session, the second would delete the cookie
    // that the first had set, and with it the message that says why the user was signed out.
    if (!document.hidden && (await zolva.session.check()) !== "signed out") refresh();
  });
  addEventListener("online", refresh);
  document.addEventListener("click", ({ target }) => {
    // Not `reload()`, which would send a form again.
    if (target.closest("[data-reload]")) location.assign(location.pathname + location.search);
  });
  document.addEventListener("DOMContentLoaded", () => (zolva.live = { refresh }));
})();

// Keeps the desk current. The socket sends stamps; a part whose stamp differs is fetched again.
// Forms are never redrawn, so whatever is typed in them survives.
(() => {
  "use strict";

  const desk = document.getElementById("desk");
  const byId = (id) => document.getElementById(id);
  const all = (selector, within = desk) => [...within.querySelectorAll(selector)];
  const typedIn = (within) => all("textarea", within).some((box) => box.value.trim());
  const parts = ["queue", "ticket"].filter(byId);
  const fetchAgain = (part) => htmx.trigger(byId(part), "stale");
  const title = document.title;

  // What the state of the ticket allows

  const lastFromCustomer = () => all(".bubble.customer").at(-1)?.textContent ?? "";
  let heard = lastFromCustomer();
  const holder = () => ["mode", "assignee"].map((name) => byId("ticket-state")?.dataset[name]).join(" ");
  let lastHolder = holder();

  function clearRefusals() {
    for (const refusal of all(".error, #desk-refusal")) refusal.replaceChildren();
    for (const flash of all(".flash", document)) flash.remove();
  }

  // A form that may not be used stays while it has the cursor or any text, and says why it cannot be sent.
  function arrangeForms({ mode, refusal }) {
    for (const form of all("[data-when]")) {
      const usable = form.dataset.when.split(" ").includes(mode);
      const error = form.querySelector(".error");
      form.hidden = !usable && !typedIn(form) && !form.contains(document.activeElement);
      for (const button of all("button", form)) button.ariaDisabled = String(!usable);
      if (form.hidden) error.replaceChildren();
      else if (!usable && error.textContent !== refusal) error.textContent = refusal;
    }
  }

  function setQuestion(form, question) {
    if (question) form?.setAttribute("hx-confirm", question);
    else form?.removeAttribute("hx-confirm");
  }

  function arrange() {
    if (holder() !== lastHolder) clearRefusals();
    lastHolder = holder();
    const state = byId("ticket-state")?.dataset;
    if (state) {
      arrangeForms(state);
      byId("reassign").elements.assignee.value = state.assignee;
      setQuestion(byId("reassign"), state.reassignQuestion);
      setQuestion(byId("approve"), byId("why").dataset.approveQuestion);
    }
    const waiting = Number(byId("queue-state").dataset.openCount);
    document.title = waiting ? `(${waiting}) ${title}` : title;
    const count = byId("count-desk");
    if (count) Object.assign(count, { textContent: waiting > 99 ? "99+" : waiting, hidden: !waiting });
    if (heard !== lastFromCustomer()) byId("desk-said").textContent = heard = lastFromCustomer();
  }

  let unfolded = [];
  desk.addEventListener("htmx:beforeSwap", () => (unfolded = all("details[open][id]").map((one) => one.id)));
  for (const type of ["htmx:afterSwap", "htmx:oobAfterSwap"]) {
    desk.addEventListener(type, () => {
      for (const id of unfolded) byId(id)?.setAttribute("open", "");
      arrange();
    });
  }

  // The queue's tabs, pages and filters change only the queue, so that a draft beside it stays

  function showQueue(query) {
    history.replaceState(null, "", `${location.pathname}?${query}`);
    byId("queue").scrollTop = 0;
    parts.forEach(fetchAgain);
  }

  desk.addEventListener("htmx:configRequest", ({ detail }) => {
    if (parts.includes(detail.elt.id)) detail.path += location.search;
  });

  byId("queue").addEventListener("click", (event) => {
    const link = event.target.closest(".tabs a, .pager a");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    showQueue(new URLSearchParams(link.search));
  });

  byId("queue-filters").addEventListener("submit", (event) => {
    event.preventDefault();
    const query = new URLSearchParams(location.search);
    query.delete("cursor");
    for (const [name, value] of new FormData(event.target)) query.set(name, value);
    showQueue(query);
  });

  // Acting

  function newAttempt() {
    for (const field of all("[name=attempt]")) field.value = crypto.getRandomValues(new Uint32Array(4)).join("-");
  }

  desk.addEventListener("click", (event) => event.target.closest("[aria-disabled=true]") && event.preventDefault());

  // A panel's button adds its `data-insert` to the reply, on a line of its own at the cursor. It replaces nothing.
  desk.addEventListener("click", ({ target }) => {
    const [button, reply] = [target.closest("[data-insert]"), byId("reply")];
    if (!button || !reply) return;
    const at = reply.selectionEnd;
    const before = /[^\n]$/.test(reply.value.slice(0, at)) ? "\n" : "";
    const after = /^[^\n]/.test(reply.value.slice(at)) ? "\n" : "";
    reply.focus();
    reply.setRangeText(before + button.dataset.insert + after, at, at, "end");
    reply.dispatchEvent(new Event("input", { bubbles: true }));
  });

  function ticketErased() {
    if (!typedIn(desk) && !document.activeElement.matches("textarea")) return location.assign(desk.dataset.gone);
    for (const id of ["ticket-state", "transcript", "why", "facts", "waiting"]) byId(id)?.replaceChildren();
    Object.assign(byId("ticket-state").dataset, { mode: "erased", refusal: desk.dataset.erased });
    arrange();
  }

  document.addEventListener("htmx:beforeOnLoad", ({ detail: { xhr, requestConfig: { verb, elt, parameters } } }) => {
    if (verb === "get" && elt.id === "ticket" && xhr.status === 404) ticketErased();
    if (verb !== "post") return;
    // A redirect to sign in is also a 200, and has done nothing.
    if (xhr.status === 200 && !xhr.getResponseHeader("HX-Redirect")) {
      for (const box of all("textarea", elt)) {
        const sent = parameters[box.name];
        if (box.value.startsWith(sent)) box.value = box.value.slice(sent.length).trimStart();
      }
      if (parameters.attempt) newAttempt();
      clearRefusals();
      if (elt.matches("[data-closes-ticket]:focus-within")) document.activeElement.blur();
    }
    parts.forEach(fetchAgain);
  });

  addEventListener("beforeunload", (event) => typedIn(desk) && event.preventDefault());

  // The socket

  const SILENCE = 30_000;
  let failures = 0;

  function connect() {
    const socket = new WebSocket(location.origin.replace(/^http/, "ws") + desk.dataset.socket);
    let watchdog = setTimeout(dropped, SILENCE);

    function dropped() {
      clearTimeout(watchdog);
      socket.onclose = socket.onmessage = null;
      socket.close();
      byId("desk-live").hidden = true;
      byId("desk-away").hidden = false;
      // Plain requests may still get through. If the sign-in has ended, they lead to the sign-in page.
      if (failures) parts.forEach(fetchAgain);
      setTimeout(connect, Math.min(500 * 2 ** failures++, 5000) * (0.5 + Math.random() / 2));
    }

    socket.onclose = dropped;
    socket.onmessage = ({ data }) => {
      clearTimeout(watchdog);
      watchdog = setTimeout(dropped, SILENCE);
      failures = 0;
      byId("desk-live").hidden = false;
      byId("desk-away").hidden = true;
      const stamps = JSON.parse(data);
      parts.filter((part) => stamps[part] !== byId(`${part}-state`).dataset.stamp).forEach(fetchAgain);
    };
  }

  newAttempt();
  arrange();
  desk.querySelector(".queue-row[aria-current]")?.scrollIntoView({ block: "nearest" });
  connect();
})();

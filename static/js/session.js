// Warns before a sign-in ends, and keeps typed text when it does.
//
// The text is never stored or sent anywhere. A page that holds some stays open but hidden, and the person signs in
// again in another tab. Anyone else who signs in gets an empty page.
(() => {
  "use strict";

  const byId = (id) => document.getElementById(id);
  const on = (type, handler) => document.addEventListener(type, handler, true);
  const { body } = document;
  const warning = byId("session-warning");
  const lock = byId("signed-out");
  const { statusUrl, signInUrl, warnSeconds, resumed, notSent } = lock.dataset;
  const RECHECK_SECONDS = 5;
  const REFUSED_COOKIE = "zolva_not_sent";

  let signIn = body.dataset.signIn;
  let locked = false;
  let leaving = false;
  let timer;

  // What would be lost by leaving

  // The answer to a POST may be a refused form, which holds text that was never saved.
  let edited = "posted" in body.dataset;
  const isFilter = (field) => field.form?.getAttribute("method") === "get";
  on("input", ({ target }) => (edited ||= !isFilter(target)));

  function holdsInput(field) {
    if (isFilter(field) || ["hidden", "password"].includes(field.type)) return false;
    if (["checkbox", "radio"].includes(field.type)) return field.checked || field.defaultChecked;
    return field.matches("select") || field.value.trim() !== "" || field.value !== field.defaultValue;
  }

  function hasUnsavedWork() {
    if (edited && [...document.querySelectorAll("main :is(input, select, textarea)")].some(holdsInput)) return true;
    // Another script that has unsaved text reports it by cancelling this event.
    return !document.dispatchEvent(new Event("zolva:leaving", { cancelable: true }));
  }

  // Leaving, locking and unlocking

  // Once the page is hidden for leaving, stop other scripts from asking the person whether to stay.
  addEventListener("beforeunload", (event) => leaving && event.stopImmediatePropagation(), true);

  function leaveFor(address) {
    leaving = true;
    body.hidden = true;
    location.replace(address);
  }

  let title;

  function lockPage() {
    if (locked) return;
    locked = true;
    for (const field of document.querySelectorAll("[type=password]")) field.value = "";
    title = document.title;
    document.title = lock.querySelector("h2").textContent;
    lock.showModal();
    body.classList.add("locked");
  }

  function unlockPage() {
    locked = false;
    document.title = title;
    body.classList.remove("locked");
    lock.close();
    zolva.toast(resumed);
    zolva.live.refresh();
  }

  lock.addEventListener("close", () => locked && lock.showModal());

  // Asking the server

  function checkIn(seconds) {
    clearTimeout(timer);
    timer = setTimeout(check, seconds * 1000);
  }

  function schedule(secondsLeft) {
    const untilWarning = secondsLeft - Number(warnSeconds);
    checkIn(untilWarning > 0 ? untilWarning : RECHECK_SECONDS);
  }

  function signedOut() {
    warning.hidden = true;
    if (!locked && !hasUnsavedWork()) {
      return leaveFor(`${signInUrl}?${new URLSearchParams({ next: location.pathname + location.search })}`);
    }
    lockPage();
    checkIn(RECHECK_SECONDS);
  }

  function signedIn(status) {
    // Each sign-in has a new CSRF token.
    signIn = status.sign_in;
    for (const field of document.querySelectorAll("[name=csrfmiddlewaretoken]")) field.value = status.csrf_token;
    body.setAttribute("hx-headers", JSON.stringify({ "X-CSRFToken": status.csrf_token }));
    if (locked) unlockPage();
    warning.hidden = status.seconds_left > Number(warnSeconds);
    byId("session-idle").hidden = !status.extendable;
    byId("session-ending").hidden = status.extendable;
    schedule(status.seconds_left);
  }

  async function askServer(active) {
    if (leaving) return "signed out";
    let status;
    try {
      const headers = active ? {} : { "X-Zolva-Background": "1" };
      const answer = await fetch(statusUrl, { headers, redirect: "manual", signal: AbortSignal.timeout(10_000) });
      status = answer.type === "opaqueredirect" ? null : await answer.json();
    } catch {
      checkIn(3 * RECHECK_SECONDS);
      return "unknown";
    }
    if (status?.user === body.dataset.user) {
      signedIn(status);
      return "signed in";
    }
    if (status) leaveFor("/");
    else signedOut();
    return "signed out";
  }

  // One request at a time, so that an old answer cannot follow a newer one.
  let asking = Promise.resolve();
  const check = ({ active = false } = {}) => (asking = asking.then(() => askServer(active)));

  on("visibilitychange", () => document.hidden || check());

  // A page that loads in another tab tells this one of a new sign-in.
  const tabs = new BroadcastChannel("zolva.sign-in");
  tabs.onmessage = ({ data }) => (locked || data !== signIn) && check();
  tabs.postMessage(signIn);

  // Typing and clicking count as activity, even if they send nothing.

  let reporting = null;
  for (const type of ["keydown", "pointerdown"]) {
    on(type, () => {
      if (locked || reporting) return;
      reporting = setTimeout(() => {
        reporting = null;
        check({ active: true });
      }, (warning.hidden ? 30 : 1) * 1000);
    });
  }
  byId("stay-signed-in").addEventListener("click", () => check({ active: true }));

  // Requests that find the sign-in ended

  async function refused() {
    if ((await check()) === "signed in") zolva.toast(notSent);
  }

  on("htmx:beforeRequest", (event) => (locked || leaving) && event.preventDefault());
  on("htmx:beforeOnLoad", (event) => {
    const { xhr, requestConfig } = event.detail;
    if (!xhr.getResponseHeader("HX-Redirect")?.startsWith(signInUrl)) return;
    event.preventDefault();
    if (requestConfig.verb === "get") check();
    else refused();
  });

  // The server refuses a plain form with 204, which leaves the page in place and raises no event. It sets a cookie.
  let watching;
  const forgetRefusal = () => (document.cookie = `${REFUSED_COOKIE}=; path=/; max-age=0`);
  addEventListener("submit", (event) => {
    if (event.defaultPrevented || event.target.getAttribute("method") !== "post") return;
    forgetRefusal();
    clearInterval(watching);
    watching = setInterval(() => {
      if (!document.cookie.includes(`${REFUSED_COOKIE}=1`)) return;
      clearInterval(watching);
      forgetRefusal();
      refused();
    }, 200);
  });

  // Check the sign-in before a download. If it has ended, the browser would save the sign-in page as the file.
  let cleared = null;
  on("click", async (event) => {
    const link = event.target.closest("a[download]");
    if (!link || link === cleared) return;
    event.preventDefault();
    if ((await check({ active: true })) === "signed out") return;
    cleared = link;
    link.click();
    cleared = null;
  });

  schedule(Number(body.dataset.secondsLeft));
  zolva.session = { check, isLocked: () => locked || leaving };
})();

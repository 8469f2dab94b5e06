// Zolva's web chat. One script tag adds it; docs/channel-reference.md lists the attributes. It stores nothing in the browser.
// It is one file, because a site may host its own copy of it and of widget.css.
(() => {
  "use strict";
  const script = document.currentScript;
  const options = script.dataset;
  // The English is the original. The others are model-translated.
  const LABELS = {
    en: {
      title: "Chat with us", close: "Close the chat", message: "Your message", send: "Send",
      you: "You", assistant: "AI assistant", staff: "Staff", empty: "How can we help?",
      typing: "The assistant is typing", waiting: "Waiting for a member of staff.", withHuman: "A member of staff has this conversation.",
      connecting: "Connecting…", offline: "No connection. Trying again…", signedOut: "Sign in again to chat.",
      unavailable: "The chat is not available.", retry: "Try again", sending: "Sending…",
      notSent: "That message could not be sent. Try a shorter one.", busy: "Please wait a moment, then send it again.",
      helpful: "Helpful", notHelpful: "Not helpful", thanks: "Thank you for the feedback.", unread: "New message",
      choices: "Choose an answer", sources: "Sources",
    },
    es: {
      title: "Chatee con nosotros", close: "Cerrar el chat", message: "Su mensaje", send: "Enviar",
      you: "Usted", assistant: "Asistente de IA", staff: "Personal", empty: "¿En qué podemos ayudarle?",
      typing: "El asistente está escribiendo", waiting: "Esperando a una persona del equipo.", withHuman: "Una persona del equipo tiene esta conversación.",
      connecting: "Conectando…", offline: "Sin conexión. Reintentando…", signedOut: "Vuelva a iniciar sesión para chatear.",
      unavailable: "El chat no está disponible.", retry: "Reintentar", sending: "Enviando…",
      notSent: "No se pudo enviar el mensaje. Pruebe con uno más corto.", busy: "Espere un momento y vuelva a enviarlo.",
      helpful: "Útil", notHelpful: "No es útil", thanks: "Gracias por su opinión.", unread: "Mensaje nuevo",
      choices: "Elija una respuesta", sources: "Fuentes",
    },
    pt: {
      title: "Fale conosco", close: "Fechar o chat", message: "Sua mensagem", send: "Enviar",
      you: "Você", assistant: "Assistente de IA", staff: "Equipe", empty: "Como podemos ajudar?",
      typing: "O assistente está digitando", waiting: "Aguardando alguém da equipe.", withHuman: "Alguém da equipe está com esta conversa.",
      connecting: "Conectando…", offline: "Sem conexão. Tentando de novo…", signedOut: "Entre de novo para conversar.",
      unavailable: "O chat não está disponível.", retry: "Tentar de novo", sending: "Enviando…",
      notSent: "Não foi possível enviar a mensagem. Tente uma mais curta.", busy: "Aguarde um momento e envie de novo.",
      helpful: "Útil", notHelpful: "Não foi útil", thanks: "Agradecemos a sua opinião.", unread: "Nova mensagem",
      choices: "Escolha uma resposta", sources: "Fontes",
    },
    fr: {
      title: "Discutez avec nous", close: "Fermer le chat", message: "Votre message", send: "Envoyer",
      you: "Vous", assistant: "Assistant IA", staff: "Conseiller", empty: "Comment pouvons-nous vous aider ?",
      typing: "L'assistant écrit", waiting: "En attente d'un conseiller.", withHuman: "Un conseiller a pris en charge cette conversation.",
      connecting: "Connexion…", offline: "Pas de connexion. Nouvel essai…", signedOut: "Reconnectez-vous pour discuter.",
      unavailable: "Le chat n'est pas disponible.", retry: "Réessayer", sending: "Envoi…",
      notSent: "Ce message n'a pas pu être envoyé. Essayez plus court.", busy: "Patientez un instant, puis renvoyez-le.",
      helpful: "Utile", notHelpful: "Pas utile", thanks: "Merci pour votre avis.", unread: "Nouveau message",
      choices: "Choisissez une réponse", sources: "Sources",
    },
    de: {
      title: "Chatten Sie mit uns", close: "Chat schließen", message: "Ihre Nachricht", send: "Senden",
      you: "Sie", assistant: "KI-Assistent", staff: "Team", empty: "Wie können wir helfen?",
      typing: "Der Assistent schreibt", waiting: "Warten auf jemanden aus dem Team.", withHuman: "Jemand aus dem Team betreut dieses Gespräch.",
      connecting: "Verbindung wird hergestellt…", offline: "Keine Verbindung. Neuer Versuch…", signedOut: "Melden Sie sich erneut an, um zu chatten.",
      unavailable: "Der Chat ist nicht verfügbar.", retry: "Erneut versuchen", sending: "Wird gesendet…",
      notSent: "Die Nachricht konnte nicht gesendet werden. Versuchen Sie eine kürzere.", busy: "Bitte warten Sie kurz und senden Sie dann erneut.",
      helpful: "Hilfreich", notHelpful: "Nicht hilfreich", thanks: "Danke für Ihre Rückmeldung.", unread: "Neue Nachricht",
      choices: "Wählen Sie eine Antwort", sources: "Quellen",
    },
    hi: {
      title: "हमसे चैट करें", close: "चैट बंद करें", message: "आपका संदेश", send: "भेजें",
      you: "आप", assistant: "AI सहायक", staff: "कर्मचारी", empty: "हम आपकी क्या मदद कर सकते हैं?",
      typing: "सहायक लिख रहा है", waiting: "कर्मचारी की प्रतीक्षा है।", withHuman: "यह बातचीत एक कर्मचारी के पास है।",
      connecting: "कनेक्ट हो रहा है…", offline: "कनेक्शन नहीं है। फिर से कोशिश हो रही है…", signedOut: "चैट के लिए फिर से साइन इन करें।",
      unavailable: "चैट उपलब्ध नहीं है।", retry: "फिर से कोशिश करें", sending: "भेजा जा रहा है…",
      notSent: "संदेश नहीं भेजा जा सका। छोटा संदेश भेजकर देखें।", busy: "कृपया थोड़ा रुकें, फिर दोबारा भेजें।",
      helpful: "उपयोगी", notHelpful: "उपयोगी नहीं", thanks: "आपकी राय के लिए धन्यवाद।", unread: "नया संदेश",
      choices: "एक जवाब चुनें", sources: "स्रोत",
    },
  };
  const RIGHT_TO_LEFT = ["Arab", "Hebr", "Thaa", "Syrc", "Nkoo", "Adlm", "Rohg"];
  const given = JSON.parse(options.words || "{}");
  const ICONS = {
    chat: "M4 5h16v11H9l-5 4z",
    close: "M6 6l12 12M18 6L6 18",
    thumb: "M7 11v9H3v-9zM7 11l4-8a2.5 2.5 0 0 1 2.5 3L13 9h6a2 2 0 0 1 2 2.4l-1.4 7A2 2 0 0 1 17.6 20H7",
  };
  const FORBIDDEN = 4403, EXPIRED = 4408, SIGNED_OUT = 4410, SERVER_FAULT = 4500;
  const MAX_CHARS = 16000, MAX_FAULTS = 3, SIGN_OUT_MS = 5000;

  let language = ""; // the conversation's
  let words = wordsIn("");

  // The labels for a language. `lang` is the language that they are in, which may be English.
  function wordsIn(tag) {
    const base = tag.split("-")[0];
    const translated = [given[base], given[tag]].filter((each) => typeof each === "object");
    const own = Object.assign({}, given, options.title && { title: options.title }, ...translated);
    // A site that has translated only `withHuman` keeps it for both states, and so shows no English.
    const waiting = own.withHuman && { waiting: own.withHuman };
    return { ...(LABELS[base] || LABELS.en), ...waiting, ...own, lang: LABELS[base] || translated.length ? tag : "en" };
  }

  // `data-word` and `data-label` name the label that is a node's text, and its accessible name.
  function label(node) {
    const { word, label: name } = node.dataset;
    if (word) node.textContent = words[word];
    if (name) node.setAttribute("aria-label", words[name]);
    if (node.localName === "textarea") node.placeholder = words[name];
    return node;
  }

  function make(tag, attributes = {}, ...children) {
    const node = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.append(...children);
    return label(node);
  }

  function icon(name) {
    const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
    svg.setAttribute("viewBox", "0 0 24 24");
    svg.setAttribute("aria-hidden", "true");
    path.setAttribute("d", ICONS[name]);
    svg.append(path);
    return svg;
  }

  const inline = Boolean(options.inline);
  const unread = make("span", { class: "unread", hidden: "", "data-word": "unread" });
  const launcher = make("button", { class: "launcher", type: "button", "aria-expanded": "false", "aria-controls": "panel" }, icon("chat"), make("span", { "data-word": "title" }), unread);
  const closer = make("button", { class: "icon", type: "button", "data-label": "close" }, icon("close"));
  const empty = make("p", { class: "empty", "data-word": "empty" });
  const log = make("div", { class: "log", role: "log", tabindex: "0", "aria-labelledby": "title", "aria-live": "off" }, empty);
  const status = make("p", { class: "status", role: "status" });
  const retry = make("button", { class: "retry", type: "button", hidden: "", "data-word": "retry" });
  const input = make("textarea", { rows: "1", maxlength: MAX_CHARS, "data-label": "message", dir: "auto" });
  const send = make("button", { class: "send", "data-word": "send" });
  const form = make("form", {}, input, send);
  const panel = make("section", { id: "panel", class: inline ? "panel inline" : "panel", "aria-labelledby": "title", ...(!inline && { role: "dialog", hidden: "" }) },
    make("header", {}, make("h2", { id: "title", "data-word": "title" }), ...(inline ? [] : [closer])),
    log, make("div", { class: "notes" }, status, retry), form);

  const shown = new Map(); // by the server's id
  const unsent = new Map(); // by our id: the frames that the server has not yet said are stored
  const tabs = new BroadcastChannel(`zolva-chat ${options.tokenUrl}`); // this site's other tabs
  let socket = null, ready = false, session = null, position = 0;
  let offered = null; // the buttons under the last message, while its question is open
  let running = false; // connected, or trying to be
  let opened = inline; // the customer has opened the chat on this page
  let attempt = 0; // rises when the widget stops, so that a connection still being made is dropped
  let failures = 0, faults = 0, retryTimer = 0;

  function setLanguage(tag) {
    if (!tag || tag === language) return;
    let locale;
    try {
      locale = new Intl.Locale(tag.replaceAll("_", "-"));
    } catch {
      return console.warn(`Zolva chat: "${tag}" is not a language tag.`);
    }
    language = locale.baseName;
    words = wordsIn(language);
    input.lang = language;
    for (const part of [panel, launcher, empty]) { // `empty` is not always inside the panel.
      part.lang = words.lang;
      part.dir = RIGHT_TO_LEFT.includes(locale.maximize().script) ? "rtl" : "ltr";
      [part, ...part.querySelectorAll("[data-word], [data-label]")].forEach(label);
    }
  }

  function tell(word, kind = "") {
    if (status.dataset.word !== word) status.textContent = word && words[word];
    status.dataset.word = word;
    status.className = `status ${kind}`;
  }

  function clock(at) {
    const moment = new Date(at), today = moment.toDateString() === new Date().toDateString();
    // The browser's own conventions apply while it is in the conversation's language.
    const locales = language && !navigator.language.startsWith(language.split("-")[0]) ? [language] : [];
    return moment.toLocaleString(locales, { timeStyle: "short", ...(!today && { dateStyle: "medium" }) });
  }

  // Text only ever becomes text nodes. Of it, only a whole https address in the bank's own words is a link.
  // A confirmation has no links, since it quotes values that the bank did not write.
  function textOf({ role, text, confirmation }) {
    if (role === "user" || confirmation) return [text];
    return text.split(/(https:\/\/[^\s<>"]*[^\s<>".,;:!?)])/).map((part, index) =>
      index % 2 ? make("a", { href: part, target: "_blank", rel: "noopener noreferrer" }, part) : part);
  }

  // The articles that a reply cites. Only a web address makes a title a link.
  function sourcesOf({ sources }) {
    const items = sources.map(({ title, url }) => make("li", { dir: "auto" },
      /^https?:\/\//i.test(url) ? make("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, title) : title));
    return make("div", { class: "sources" }, make("span", { "data-word": "sources" }), make("ul", {}, ...items));
  }

  const isFollowing = () => log.scrollHeight - log.scrollTop - log.clientHeight < 80;

  function bubble(message, lang = language) {
    const who = { user: "you", staff: "staff" }[message.role] || "assistant";
    const meta = make("div", { class: "meta" }, make("span", { "data-word": who }), make("time", {}, message.at ? clock(message.at) : words.sending));
    if (message.turn_id) meta.append(thumbs(message));
    const node = make("div", { class: `message ${message.role}` }, make("p", { class: "text", dir: "auto", ...(lang && { lang }) }, ...textOf(message)), meta);
    if (message.sources) meta.before(sourcesOf(message));
    const following = message.role === "user" || isFollowing();
    empty.remove();
    // What the server has stored came before anything that is still on its way.
    if (message.id) log.insertBefore(node, log.querySelector(".unsent"));
    else log.appendChild(node).classList.add("unsent");
    if (following) log.scrollTop = log.scrollHeight;
    return node;
  }

  function thumbs({ turn_id: turn, rating }) {
    const buttons = [["thumbs_up", "helpful"], ["thumbs_down", "notHelpful"]].map(([signal, name]) => {
      const button = make("button", { class: `icon ${signal}`, type: "button", "data-label": name, "aria-pressed": String(signal === rating) }, icon("thumb"));
      button.addEventListener("click", () => {
        if (button.getAttribute("aria-pressed") === "true") return;
        post({ type: "feedback", turn_id: turn, signal }, {
          stored() {
            for (const each of buttons) each.setAttribute("aria-pressed", String(each === button));
            tell("thanks");
          },
          refused: () => tell("busy", "problem"),
        });
      });
      return button;
    });
    return make("span", { class: "thumbs" }, ...buttons);
  }

  function offer({ id, choices, confirmation }) {
    const buttons = choices.map((choice, index) => {
      const button = make("button", { type: "button", dir: "auto", ...(confirmation && !index && { class: "accept" }) }, choice.label);
      button.addEventListener("click", ({ detail: clicks }) => {
        // The second click of a double click could land on the next question's button.
        if (clicks > 1 || group.hidden) return;
        (clicks ? log : input).focus(); // The text box would open a phone's keyboard.
        sendMessage(choice.label, { choice: choice.id });
      });
      return button;
    });
    const group = (offered = make("div", { class: "choices", role: "group", "data-label": "choices" }, ...buttons));
    const following = isFollowing();
    group.lang = shown.get(id).querySelector(".text").lang;
    shown.get(id).append(group);
    showOffer();
    if (following) log.scrollTop = log.scrollHeight;
  }

  // The buttons are hidden while a message is on its way, and come back if it is refused.
  function showOffer() {
    if (offered) offered.hidden = send.disabled || Boolean(log.querySelector(".unsent"));
  }

  function endOffer() {
    if (offered?.matches(":focus-within")) log.focus();
    offered?.remove();
    offered = null;
  }

  // A frame is kept until it is stored, and sent again after a reconnect. Its id lets the server drop a repeat.
  function post(frame, handlers) {
    const id = Array.from(crypto.getRandomValues(new Uint32Array(4)), (part) => part.toString(36)).join("");
    unsent.set(id, { frame: JSON.stringify({ ...frame, id }), ...handlers });
    if (ready) socket.send(unsent.get(id).frame);
  }

  function say(event) {
    event.preventDefault();
    const text = input.value.trim().replace(/\p{Surrogate}/gu, "\ufffd");
    if (!text || send.disabled) return;
    input.value = "";
    sendMessage(text, { text });
  }

  // `position` tells the server what was on screen, so that a yes which is sent late cannot answer a later question.
  function sendMessage(text, content) {
    const node = bubble({ role: "user", text });
    showOffer();
    post({ type: "message", ...content, position, language: pageLanguage || undefined }, {
      stored({ message_id: id }) {
        if (shown.has(id)) return node.remove();
        endOffer();
        shown.set(id, node);
        node.classList.remove("unsent");
        node.querySelector("time").textContent = clock(Date.now());
      },
      refused(frame) {
        node.remove();
        input.value = [content.text, input.value].filter(Boolean).join("\n");
        tell(frame.retry ? "busy" : "notSent", "problem");
      },
    });
  }

  function update(frame) {
    const previous = language;
    setLanguage(frame.language);
    if (frame.type === "update" && language !== previous) { // The customer's last message changed it.
      [...log.querySelectorAll(".user .text")].at(-1)?.setAttribute("lang", language);
    }
    if (frame.type === "history" || frame.messages.length || frame.with_human) endOffer();
    let lang = language; // A reply is in the language of the message before it.
    for (const message of frame.messages) {
      const known = shown.get(message.id);
      lang = message.language || lang;
      if (!known) shown.set(message.id, bubble(message, lang));
      else if (message.role === "user") known.querySelector(".text").textContent = message.text; // as it is stored
      if (message.choices) offer(message);
    }
    const isNews = frame.type === "history" ? frame.unread : frame.messages.some((message) => message.role !== "user");
    if (panel.hidden && isNews) unread.hidden = false;
    position = frame.position;
    reportRead();
    if (frame.typing) tell("typing", "typing");
    else if (frame.with_human) tell(frame.claimed ? "withHuman" : "waiting");
    else tell("");
  }

  // The server keeps how far the customer has read, so the mark survives a reload.
  function reportRead() {
    if (ready && !panel.hidden && !document.hidden) socket.send(JSON.stringify({ type: "read", position }));
  }

  function heard({ data }) {
    const frame = JSON.parse(data);
    if (frame.type === "history") {
      [ready, failures] = [true, 0];
      setTimeout(() => log.setAttribute("aria-live", "polite"), 500); // The history is not news to read out.
      for (const each of unsent.values()) socket.send(each.frame);
    }
    if (frame.type === "history" || frame.type === "update") update(frame);
    if (frame.type === "stored" || frame.type === "refused") {
      faults = 0;
      unsent.get(frame.id)?.[frame.type](frame);
      unsent.delete(frame.id);
      showOffer();
    }
  }

  function clearLog() {
    endOffer();
    shown.clear();
    log.replaceChildren(empty);
    log.setAttribute("aria-live", "off");
  }

  function clear() {
    clearLog();
    unsent.clear();
    unread.hidden = true;
  }

  function stop() {
    attempt += 1;
    clearTimeout(retryTimer);
    socket?.close();
    [socket, ready, running] = [null, false, false];
  }

  // Nothing is left as "Sending…": what was not stored goes back into the text box.
  function giveUp(word) {
    stop();
    for (const each of [...unsent.values()].reverse()) each.refused({});
    unsent.clear();
    tell(word, "problem");
    retry.hidden = false;
    send.disabled = empty.hidden = true;
    showOffer();
  }

  // It does not reconnect by itself, since the bank may end its own session only a moment later.
  function showSignedOut() {
    clear();
    giveUp("signedOut");
    input.value = "";
  }

  function later() {
    if (!opened) {
      clearLog(); // With no socket, it would not learn of a sign-out.
      return stop();
    }
    tell("offline", "problem");
    retryTimer = setTimeout(connect, Math.min(500 * 2 ** failures++, 15000) * (0.5 + Math.random()));
  }

  // The bank's answer: `minted`, or else a `failure` that is "signedOut", "unavailable" or "offline".
  async function fetchToken() {
    try {
      const headers = options.csrfToken ? { [options.csrfHeader || "X-CSRFToken"]: options.csrfToken } : {};
      const answer = await fetch(options.tokenUrl, { method: "POST", headers, redirect: "manual", signal: AbortSignal.timeout(15000) });
      if (answer.type === "opaqueredirect" || [401, 403].includes(answer.status)) return { failure: "signedOut" };
      if (answer.status >= 500 || answer.status === 429) return { failure: "offline" };
      return answer.ok ? { minted: await answer.json() } : { failure: "unavailable" };
    } catch {
      return { failure: "offline" };
    }
  }

  function openSocket(token) {
    const made = new WebSocket(new URL("/ws/chat/v1", options.server || script.src).href.replace(/^http/, "ws"));
    made.addEventListener("open", () => made.send(JSON.stringify({ type: "auth", token })));
    return made;
  }

  async function connect() {
    const thisAttempt = attempt;
    const { minted, failure } = await fetchToken();
    if (thisAttempt !== attempt) return;
    if (failure === "offline") return later();
    if (failure) {
      giveUp(failure);
      if (failure === "signedOut") clear();
      return;
    }
    if (session && session !== minted.session_id) { // Someone else has signed in since.
      clear();
      input.value = "";
    }
    if (session !== minted.session_id) setLanguage(pageLanguage || minted.language);
    session = minted.session_id;
    if (!opened && !minted.active) return stop();
    const current = (socket = openSocket(minted.token));
    current.addEventListener("message", (event) => current === socket && heard(event));
    current.addEventListener("close", (event) => current === socket && closed(event));
  }

  function closed({ code }) {
    ready = false;
    if (code === SIGNED_OUT) showSignedOut();
    else if (code === FORBIDDEN) giveUp("unavailable");
    else if (code === SERVER_FAULT && unsent.size && ++faults >= MAX_FAULTS) giveUp("unavailable");
    // Asking for tokens would keep the bank's session alive, so a chat that was never opened does not renew.
    else if (code === EXPIRED && opened) connect();
    else later();
  }

  function start() {
    if (running) return;
    [running, faults] = [true, 0];
    retry.hidden = true;
    send.disabled = empty.hidden = false;
    tell("connecting");
    connect();
  }

  function reconnect() {
    stop();
    start();
  }

  // Has the server end the customer's chats. Resolves to whether it confirmed that.
  function endChats(through) {
    const ask = () => through.send(JSON.stringify({ type: "sign_out" }));
    if (through.readyState === WebSocket.OPEN) ask();
    else through.addEventListener("open", ask);
    return new Promise((resolve) => through.addEventListener("close", ({ code }) => resolve(code === SIGNED_OUT)));
  }

  // Takes the socket away from the widget, which then neither hears it nor closes it.
  function takeSocket() {
    const taken = socket?.readyState <= WebSocket.OPEN ? socket : null;
    socket = null;
    return taken;
  }

  function signOut() {
    const taken = takeSocket();
    tabs.postMessage("signed out");
    showSignedOut();
    const confirmed = taken ? endChats(taken) : fetchToken().then(({ minted }) => Boolean(minted) && endChats(openSocket(minted.token)));
    return Promise.race([confirmed, new Promise((resolve) => setTimeout(resolve, SIGN_OUT_MS, false))]);
  }

  // The tab that signed out may have had no socket, and no time to open one.
  function signedOutElsewhere() {
    const taken = takeSocket();
    showSignedOut();
    if (taken) endChats(taken);
  }

  function toggle(open) {
    panel.hidden = !open;
    launcher.hidden = open;
    launcher.setAttribute("aria-expanded", String(open));
    (open ? input : launcher).focus();
    if (!open) return;
    if (!opened) { // It connected only for the unread mark, and whoever was signed in then may have left.
      if (socket) stop();
      clearLog();
    }
    opened = true;
    unread.hidden = true;
    log.scrollTop = log.scrollHeight;
    reportRead();
    start();
  }

  setLanguage(options.language);
  const pageLanguage = language;
  window.ZolvaChat = { signOut, connect: reconnect };
  tabs.addEventListener("message", signedOutElsewhere);
  document.addEventListener("visibilitychange", reportRead);
  launcher.addEventListener("click", () => toggle(true));
  closer.addEventListener("click", () => toggle(false));
  retry.addEventListener("click", () => { input.focus(); start(); });
  form.addEventListener("submit", say);
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) say(event);
  });
  panel.addEventListener("keydown", (event) => {
    event.stopPropagation(); // The page cannot see that this is a text box, and would run its own shortcuts.
    if (event.key === "Escape" && !inline) toggle(false);
  });

  function mount() {
    const host = make("div", { id: "zolva-chat" });
    const styles = make("link", { rel: "stylesheet", href: new URL("widget.css", script.src) });
    const root = host.attachShadow({ mode: "open" });
    styles.addEventListener("load", () => {
      root.append(panel, ...(inline ? [] : [launcher]));
      start();
    }, { once: true });
    root.append(styles);
    (inline ? document.querySelector(options.inline) : document.body).append(host);
  }

  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", mount);
  else mount();
})();

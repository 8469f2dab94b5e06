// The demo's chat page: a suggested message is sent through the widget, as if it had been typed.
document.addEventListener("click", (event) => {
  const suggestion = event.target.closest("[data-say]");
  const chat = document.getElementById("demo-chat");
  const widget = chat && [chat, ...chat.children].find((node) => node.shadowRoot);
  if (!suggestion || !widget) return;
  const input = widget.shadowRoot.querySelector("textarea");
  input.value = suggestion.textContent;
  input.form.requestSubmit();
  input.focus();
});

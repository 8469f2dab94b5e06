// What makes the open page hard to use on a narrow screen, as a list of sentences.
() => {
  const faults = new Set();
  const width = document.documentElement.clientWidth;
  const all = (selector) => [...document.querySelectorAll(selector)].filter((one) => one.checkVisibility() && !one.closest(".sr-only"));
  const name = (one) => `<${one.localName} class="${one.getAttribute("class") ?? ""}"> ${one.textContent.trim().replace(/\s+/g, " ").slice(0, 40)}`;

  if (document.documentElement.scrollWidth > width) faults.add("The page scrolls sideways");

  for (const one of all("main *, .topbar *")) {
    if (!(one instanceof HTMLElement) || one.matches("input, textarea, select") || one.clientWidth <= 1) continue;
    const style = getComputedStyle(one);
    const overflows = one.scrollWidth > one.clientWidth + 1;
    if (overflows && one.matches(".table-wrap")) faults.add(`A table scrolls sideways: ${name(one)}`);
    if (overflows && style.textOverflow === "ellipsis" && one.clientWidth < 90) faults.add(`Cut short: ${name(one)}`);
    if (one.matches(".btn, .badge") && one.getBoundingClientRect().right > width) faults.add(`Off the screen: ${name(one)}`);
  }

  for (const editor of all(".source > textarea")) {
    if (editor.scrollHeight > editor.clientHeight + 1) faults.add("The editor's last lines cannot be reached");
  }

  const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  const range = document.createRange();
  while (texts.nextNode()) {
    const { currentNode: text } = texts;
    const holder = text.parentElement;
    if (!holder.checkVisibility() || holder.closest("pre, code, .mono, .diff, .source, .sr-only, thead, svg")) continue;
    for (const word of text.data.matchAll(/(?<![\w/.:-])\p{L}{2,14}(?![\w/:-])/gu)) {
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      const lines = new Set([...range.getClientRects()].map((box) => Math.round(box.top)));
      if (lines.size > 1) faults.add(`A word is broken: ${word[0]} in ${name(holder)}`);
    }
  }

  for (const chart of all(".plot")) {
    const labels = [...chart.querySelectorAll("text[dy='20']")].map((one) => one.getBoundingClientRect()).filter((box) => box.width);
    labels.sort((a, b) => a.left - b.left);
    if (labels.some((box, index) => index && box.left < labels[index - 1].right + 2)) faults.add("A chart's labels collide");
  }
  return [...faults];
}

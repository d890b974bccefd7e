// Filters, searches and folds the entries. It writes no markup.
"use strict";
const nav = document.querySelector("nav");
if (nav) {
  const boxes = [...nav.querySelectorAll("[type=checkbox]")];
  const search = nav.querySelector("[type=search]");
  const foldButton = nav.querySelector("button");
  const groups = [...document.querySelectorAll("main > section")];
  const entries = [...document.querySelectorAll("[data-class]")];
  const count = (list) => list.reduce((sum, entry) => sum + Number(entry.dataset.changes), 0);
  const texts = new Map();
  let current = -1;

  const textOf = (entry) => {
    if (!texts.has(entry)) {
      texts.set(entry, `${entry.parentNode.firstChild.textContent} ${entry.textContent}`.toLowerCase());
    }
    return texts.get(entry);
  };

  const filter = () => {
    const classes = new Set(boxes.filter((box) => box.checked).map((box) => box.value));
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    for (const entry of entries) {
      entry.hidden = !classes.has(entry.dataset.class) || !words.every((word) => textOf(entry).includes(word));
    }
    for (const group of groups) group.hidden = !group.querySelector("[data-class]:not([hidden])");
    const shown = count(entries.filter((entry) => !entry.hidden));
    nav.querySelector("output").textContent = `${shown} of ${count(entries)} shown`;
  };

  const foldAll = () => {
    const open = !entries.some((entry) => entry.open);
    for (const entry of entries) entry.open = open;
    foldButton.textContent = open ? "Fold all" : "Unfold all";
  };

  const move = (step) => {
    let next = current + step;
    while (entries[next]?.hidden) next += step;
    entries[next]?.firstChild.focus({ preventScroll: true });
    entries[next]?.scrollIntoView({ block: "start" });
  };

  document.addEventListener("focusin", (event) => {
    current = entries.indexOf(event.target.closest("[data-class]"));
  });
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target === search) {
      if (event.key === "Enter") move(1);
      else if (event.key === "Escape") search.blur();
      else return;
    } else if (event.key === "j") move(1);
    else if (event.key === "k") move(-1);
    else if (event.key === "a") foldAll();
    else if (event.key === "/") search.select();
    else if (boxes[event.key - 1]) boxes[event.key - 1].click();
    else return;
    event.preventDefault();
  });
  nav.addEventListener("input", filter);
  search.addEventListener("search", filter);
  foldButton.addEventListener("click", foldAll);
  nav.hidden = false;
  filter();
}

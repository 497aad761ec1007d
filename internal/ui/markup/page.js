"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const [filter, hint, theme, controls] = ["filter", "hint", "theme", "controls"].map(id => document.getElementById(id));
const panels = all(".panel");
const opens = cell => cell.dataset.panels?.split(" ") ?? [];
let chosen = null;

function show() {
  const query = filter.value.trim().toLowerCase();
  const has = element => !query || element.textContent.toLowerCase().includes(query);
  const found = new Set(panels.filter(has).map(panel => panel.id));
  const named = new Set(); // the panels of the cells whose own text or row matches
  for (const row of all(".row")) {
    const cells = all(".cell", row), wholeRow = has(row.firstElementChild);
    for (const cell of cells) {
      const itself = wholeRow || has(cell);
      if (itself) opens(cell).forEach(id => named.add(id));
      cell.classList.toggle("dim", !itself && !opens(cell).some(id => found.has(id)));
    }
    row.hidden = cells.every(cell => cell.classList.contains("dim"));
  }
  const wanted = chosen && new Set(opens(chosen));
  for (const panel of panels) {
    const listed = wanted ? wanted.has(panel.id) : query || !panel.classList.contains("unlisted");
    const whole = !query || named.has(panel.id) || has(panel.firstElementChild);
    panel.hidden = !listed || !whole && !found.has(panel.id);
    if (panel.hidden) continue;
    if (wanted || !whole) panel.open = true;
    for (const item of all(".item", panel)) item.hidden = !whole && !has(item);
  }
  hint.hidden = panels.some(panel => !panel.hidden);
  hint.textContent = query ? "Nothing matches the filter." : panels.length ? "Choose a cell to see its states." : "Nothing to show.";
}

document.addEventListener("click", event => {
  const cell = event.target.closest(".cell[href]");
  if (!cell) return;
  event.preventDefault();
  chosen?.removeAttribute("aria-current");
  chosen = cell === chosen ? null : cell;
  chosen?.setAttribute("aria-current", "true");
  show();
  panels.find(panel => !panel.hidden)?.firstElementChild.scrollIntoView({block: "nearest"});
});
filter.addEventListener("input", () => {
  chosen?.removeAttribute("aria-current");
  chosen = null;
  show();
});
theme.addEventListener("click", () => {
  const root = document.documentElement;
  const dark = root.className ? root.className === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.className = dark ? "light" : "dark";
});

// The overview is written last. This puts it first for the keyboard too.
document.body.prepend(...all("header, nav"));
controls.hidden = false;
show();

// The page is whole without this. It adds the theme button, the keys and, under `serve`, refreshing.
"use strict";
const root = document.documentElement;
const PULSE_MS = 2000;

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  try {
    localStorage.setItem("toprope-theme", root.dataset.theme);
  } catch {} // a sandboxed frame has no storage
}

function step(by) {
  const stops = [...document.querySelectorAll("[data-stop]")];
  const here = document.activeElement;
  const side = by > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  stops.filter((stop) => here.compareDocumentPosition(stop) & side).at(by > 0 ? 0 : -1)?.focus();
}

// A link to a closed file opens it.
function openTarget() {
  const target = document.getElementById(location.hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
}

async function fetched(path) {
  const reply = await fetch(path);
  if (!reply.ok) throw new Error(reply.statusText);
  return reply.text();
}

// Take in a newer page, and keep what the reader opened and where the focus is.
function replaceWith(page) {
  for (const old of document.querySelectorAll("details[id]")) {
    page.getElementById(old.id)?.toggleAttribute("open", old.open);
  }
  const focused = document.activeElement.closest("main [id]")?.id;
  document.title = page.title;
  for (const part of ["main", "nav"]) document.querySelector(part).replaceWith(page.querySelector(part));
  const again = focused && document.getElementById(focused);
  (again instanceof HTMLDetailsElement ? again.firstElementChild : again || null)?.focus({ preventScroll: true });
}

async function follow() {
  const { path, pulse } = document.querySelector("main").dataset;
  const link = document.getElementById("link");
  let [text, tone] = ["● live", "good"];
  try {
    if (!document.hidden && (await fetched(`${path}/pulse`)) !== pulse) {
      replaceWith(new DOMParser().parseFromString(await fetched(path), "text/html"));
    }
  } catch {
    [text, tone] = ["○ offline: may be stale", "bad"];
  }
  if (link.textContent !== text) Object.assign(link, { textContent: text, className: tone });
  setTimeout(follow, PULSE_MS);
}

try {
  root.dataset.theme = localStorage.getItem("toprope-theme") || "";
} catch {}
Object.assign(document.getElementById("theme"), { hidden: false, onclick: switchTheme });
addEventListener("hashchange", openTarget);
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  ({ j: () => step(1), k: () => step(-1), t: switchTheme })[event.key]?.();
});
openTarget();
if (document.querySelector("main").dataset.path) follow();

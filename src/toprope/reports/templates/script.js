// The page is whole without this. It adds the theme button, the keys and, under `serve`, refreshing.
"use strict";
const root = document.documentElement;
const PULSE_MS = 2000;
const DONE_MS = 4000;
const LINKS = {
  live: ["● live", "good"],
  paused: ["‖ paused: this item changed", "ask"],
  expired: ["○ restarted: open the new address", "bad"],
  offline: ["○ offline: may be stale", "bad"],
};
// What the reader opened, scrolled or typed, by id. An item that goes and comes back finds it here.
const places = new Map();
let answers = 0; // counts each answer as it is sent, and again when it is done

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

// Unfold the card that has the focus, and go on to its answers, or else to its file.
function openCard(event) {
  const card = event.target;
  if (!card.matches("article")) return;
  event.preventDefault();
  for (const part of card.querySelectorAll("details:not(.answer)")) part.open = true;
  (card.querySelector(".answer summary") ?? card.querySelector("a"))?.focus();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("textarea")) return;
  ({ j: () => step(1), k: () => step(-1), t: switchTheme, Enter: openCard })[event.key]?.(event);
}

// A link to a closed file opens it.
function openTarget() {
  const target = document.getElementById(location.hash.slice(1));
  if (target instanceof HTMLDetailsElement) target.open = true;
}

function rememberPlaces() {
  for (const part of document.querySelectorAll("main details[id]")) {
    places.set(part.id, { open: part.open });
  }
  for (const part of document.querySelectorAll("main pre[id]")) {
    places.set(part.id, { scrollTop: part.scrollTop });
  }
  for (const part of document.querySelectorAll("main textarea")) {
    const { value, selectionStart, selectionEnd, scrollTop } = part;
    places.set(part.id, { value, selectionStart, selectionEnd, scrollTop });
  }
}

// The parts on screen, with where each is. The one that has the focus is first, and sections are last.
function landmarks(focused) {
  if (!scrollY) return [];
  const bar = document.querySelector(".bar").offsetHeight;
  const seen = [...document.querySelectorAll("main [id]")].filter((part) => {
    const box = part.getBoundingClientRect();
    return part.checkVisibility() && box.bottom > bar && box.top < innerHeight;
  });
  const rank = (part) => (part.id === focused ? 0 : part.matches("section") ? 2 : 1);
  seen.sort((one, other) => rank(one) - rank(other));
  return seen.map((part) => ({ id: part.id, section: part.closest("section").id, top: part.getBoundingClientRect().top }));
}

// Scroll the first landmark that is left back to where it was. One in another section has gone.
function returnTo(marks) {
  for (const { id, section, top } of marks) {
    const part = document.getElementById(id);
    if (part?.checkVisibility() && part.closest("section").id === section) {
      return scrollBy(0, part.getBoundingClientRect().top - top);
    }
  }
}

// Take in a newer page, and keep the reader's place in it.
function replaceWith(page) {
  rememberPlaces();
  const focused = document.activeElement.closest("main [id]")?.id;
  const marks = landmarks(focused);
  document.title = page.title;
  for (const part of ["main", "nav"]) document.querySelector(part).replaceWith(page.querySelector(part));
  for (const part of document.querySelectorAll("main [id]")) Object.assign(part, places.get(part.id));
  const again = focused && document.getElementById(focused);
  (again instanceof HTMLDetailsElement ? again.firstElementChild : again || null)?.focus({ preventScroll: true });
  returnTo(marks);
}

async function pageOf(reply) {
  return new DOMParser().parseFromString(await reply.text(), "text/html");
}

function showLink(state) {
  const [textContent, className] = LINKS[state];
  const link = document.getElementById("link");
  if (link.textContent !== textContent) Object.assign(link, { textContent, className });
}

// Fetch the page if it has changed, and return a key of LINKS.
async function refresh() {
  const { path, pulse } = document.querySelector("main").dataset;
  const before = answers;
  const beat = await fetch(`${path}/pulse`);
  if (!beat.ok) return beat.status === 404 ? "expired" : "offline";
  if ((await beat.text()) === pulse) return "live";
  const reply = await fetch(path);
  if (!reply.ok) return "offline";
  const page = await pageOf(reply);
  const here = document.activeElement;
  if (here.matches("textarea") && !page.getElementById(here.id)) return "paused";
  if (answers === before && before % 2 === 0) replaceWith(page); // an answer brings a newer page
  return "live";
}

async function follow() {
  if (!document.hidden) showLink(await refresh().catch(() => "offline"));
  setTimeout(follow, PULSE_MS);
}

// Close a form whose answer is recorded, say so, and go on to the next item.
function finish(form) {
  form.reset();
  form.closest("details").open = false;
  const card = form.closest("article");
  (card.nextElementSibling ?? card).focus({ preventScroll: true });
  const done = Object.assign(document.createElement("p"), { className: "card good alert done", textContent: form.dataset.done });
  document.getElementById("alert").append(done);
  setTimeout(() => done.remove(), DONE_MS);
}

// Send a person's answer without leaving the page.
async function answer(event) {
  event.preventDefault();
  if (answers % 2) return;
  const form = event.target;
  answers += 1;
  form.ariaBusy = "true";
  try {
    const reply = await fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) });
    const page = await pageOf(reply);
    if (!page.querySelector("main[data-path]")) return showLink(reply.status === 404 ? "expired" : "offline");
    document.getElementById("alert").replaceChildren(...page.getElementById("alert").children);
    if (reply.ok) finish(form);
    replaceWith(page);
  } catch {
    showLink("offline");
  } finally {
    answers += 1;
    form.ariaBusy = null;
  }
}

function onClick(event) {
  if (event.target.matches("#alert a")) {
    event.preventDefault();
    document.getElementById("alert").replaceChildren();
  }
  if (event.target.matches(".answer:not([open]) summary")) {
    event.preventDefault();
    event.target.parentElement.open = true;
    event.target.parentElement.querySelector("textarea")?.focus();
  }
  // The second half of a double click could meet another item's button.
  if (event.detail > 1 && event.target.matches("form button")) event.preventDefault();
}

try {
  root.dataset.theme = localStorage.getItem("toprope-theme") || "";
} catch {}
Object.assign(document.getElementById("theme"), { hidden: false, onclick: switchTheme });
addEventListener("hashchange", openTarget);
addEventListener("keydown", onKey);
addEventListener("submit", answer);
addEventListener("click", onClick);
openTarget();
if (document.querySelector("main").dataset.path) follow();

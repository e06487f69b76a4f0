// What the runners' probes share: the orders for this run, and the file of events that runners/javascript.py reads.
"use strict";

// Taken now, because tests may mock them later.
const { appendFileSync, existsSync, readFileSync, realpathSync } = require("fs");
const { stringify } = JSON;
const EventEmitter = require("events");
const path = require("path");

const reports = process.env.TOPROPE_NODE;
const orders = JSON.parse(readFileSync(path.join(reports, "node-config.json"), "utf8"));
const root = realpathSync(orders.root);
const events = `${Date.now()}-${process.pid}.jsonl`;
const sources = new Map();

/** From here on, a runner that this process starts is one that a test started, and no part of the suite. */
function withdraw() {
  const { env } = process;
  delete env.TOPROPE_NODE;
  env.NODE_OPTIONS = (env.NODE_OPTIONS || "").split(orders.option).join("").trim();
  if (!env.NODE_OPTIONS) delete env.NODE_OPTIONS;
}

/** A file from the repository's root; for a compiled file, the TypeScript that it was made from. */
function sourceOf(file) {
  if (!sources.has(file)) {
    const own = path.relative(root, existsSync(file) ? realpathSync(file) : file);
    sources.set(file, originsOf(own).find((origin) => existsSync(path.join(root, origin))) || own);
  }
  return sources.get(file);
}

function originsOf(file) {
  const [, stem, kind] = /^(.*)\.([cm]?)js$/.exec(file) || [];
  if (!stem) return [];
  const parts = stem.split("/");
  const stems = [stem];
  const at = parts.slice(0, -1).findIndex((part) => /(^|[._-])(dist|build|out|lib|compiled|tmp)($|[._-])/.test(part));
  for (const skipped of at < 0 ? [] : [1, 2]) {
    for (const folder of ["", "src", "test", "tests"]) {
      stems.push(path.join(...parts.slice(0, at), folder, ...parts.slice(at + skipped)));
    }
  }
  return [...mapped(file), ...stems.flatMap((each) => [`${each}.${kind}ts`, `${each}.tsx`])];
}

function mapped(file) {
  try {
    const { sources } = JSON.parse(readFileSync(path.join(root, `${file}.map`), "utf8"));
    return sources.length === 1 ? [path.join(path.dirname(file), sources[0])] : [];
  } catch {
    return [];
  }
}

function isSelected(file) {
  return !orders.files || orders.files.includes("") || orders.files.includes(sourceOf(file));
}

/** Those of these modules that are files of the repository. */
function ownFiles(modules) {
  const resolved = modules.filter((each) => typeof each === "string").map((each) => path.resolve(each));
  const files = resolved.map((each) => ["", ".js", ".cjs", ".ts"].map((end) => each + end).find(existsSync));
  return files.filter(Boolean).map(sourceOf).filter((file) => !/^\.\.|node_modules\//.test(file));
}

/** The modules that these arguments load before anything else. */
function preloaded(words) {
  const parts = words.flatMap((word) => (word.startsWith("--") ? word.split(/=(.*)/, 2) : [word]));
  const option = /^(-r|--(require|import|file|(experimental-)?loader|test-global-setup|test-reporter|config))$/;
  return parts.filter((_, at) => option.test(parts[at - 1]));
}

/** Call `found` with each event emitter of a class of this name, as it is made. */
function onEmitter(name, found) {
  const { init } = EventEmitter;
  EventEmitter.init = function (...options) {
    init.apply(this, options);
    if (name.test(this.constructor?.name)) found(this);
  };
}

/** Announce the runner. `test` without titles is about a whole file; `end` says that nothing went unreported. */
function begin(runner) {
  const write = (event) => appendFileSync(path.join(reports, `${runner}-${events}`), `${stringify(event)}\n`);
  const early = preloaded([...process.execArgv, ...(process.env.NODE_OPTIONS || "").split(/\s+/)]);
  write({ plugins: ownFiles(early) });
  return {
    setup: (modules, isolated) => write({ plugins: ownFiles(modules), isolated }),
    test: (file, titles, outcome, error, retried = false) =>
      write({ file: file && sourceOf(file), titles, outcome, retried, error: described(error).slice(0, 8000) }),
    end: (problem = "") => write({ problem }),
  };
}

function described(error) {
  try {
    if (!error?.message) return String(error ?? "");
    const stack = String(error.stack ?? "");
    return stack.includes(error.message) ? stack : `${error.name ?? "Error"}: ${error.message}\n${stack}`;
  } catch {
    return "a value that cannot be shown was thrown";
  }
}

module.exports = { begin, isSelected, onEmitter, orders, preloaded, reports, root, sourceOf, withdraw };

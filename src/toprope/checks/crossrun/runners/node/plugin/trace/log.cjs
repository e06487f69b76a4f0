// One thread's log of needs, for ../../observation.py, which says what each letter means.
// Each entry is written at once, since runners kill their workers.
/* istanbul ignore file */
"use strict";

// Taken now, because tests may mock them later.
const { openSync, unlinkSync, writeSync } = require("fs");
const { threadId } = require("worker_threads");

const Origin = { LIBRARY: 1, LOADER: 2, NODE: 3, PROJECT: 4, RUNNER: 5 };
const Phase = { STARTING: 1, FINDING_TESTS: 2, RUNNING: 3 };

const DEEPEST_CALLER = 24;
const PLUGIN = require("path").dirname(__dirname);
const ONLY_PASSES_ON = /^(node|toprope):|\/node_modules\/(graceful-fs|esbuild)\//;
const RUNNER_PACKAGES = [
  "@jest|jest|jest-(circus|cli|config|haste-map|message-util|resolve|runner|runtime|snapshot)",
  "jest-(util|worker)|write-file-atomic|esbuild-jest|tsx",
  "@vitest|vitest|vite|vite-node|tinypool|@rolldown|rolldown|rollup",
];
// A matcher looks at what a test hands it, so it counts as a library.
const RUNNER = new RegExp(
  `/node_modules/(${RUNNER_PACKAGES.join("|")})/(?!expect|.*node_modules/)`,
);

const state = {
  reports: "",
  root: "",
  family: 0, // the process that this one works for
  phase: Phase.STARTING,
  unit: "", // the file of tests that is running
  findUnit: () => "",
  reusesProcess: false, // for one file of tests after another
  sharing: 0, // calls under way whose work later files of tests may reuse
};
const written = new Set();
let file, descriptor, lastOwner;

/** Return false if the log cannot be written, as under Node's permission model. */
function open(settings) {
  Object.assign(state, settings);
  file = `${state.reports}/${state.family}-${process.pid}-${threadId}.needs`;
  try {
    descriptor = openSync(file, "a");
    return true;
  } catch {
    return false;
  }
}

function unit() {
  state.unit ||= state.findUnit();
  return state.unit;
}

/** Return whether what happens now matters to all files of tests. */
function isShared() {
  return !unit() || state.sharing > 0;
}

function has(owner, entry) {
  return written.has(`${owner}\0${entry}`);
}

/** Write an entry for a file of tests, or with an empty owner for all of them. */
function write(owner, entry) {
  if (has(owner, entry) || entry.includes("\0")) return;
  written.add(`${owner}\0${entry}`);
  try {
    writeSync(descriptor, owner === lastOwner ? `${entry}\0` : `@${owner}\0${entry}\0`);
    lastOwner = owner;
  } catch {
    discard();
  }
}

/** A log with a gap must not be taken for a whole one. */
function discard() {
  try {
    unlinkSync(file);
  } catch {
    // It is gone already.
  }
}

/** Write an entry for whoever needs what happens now. */
function need(entry) {
  if (unit()) write(unit(), entry);
  if (isShared()) write("", entry);
}

/** Make a call, and count what it needs for all files of tests. */
function sharing(call) {
  const end = () => void (state.sharing -= 1);
  state.sharing += 1;
  let result;
  try {
    result = call();
    return result;
  } finally {
    if (typeof result?.then === "function") result.then(end, end);
    else end();
  }
}

/** Return the frames of the present call, less those of this plugin. */
function frames() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  try {
    Error.prepareStackTrace = (_, sites) => sites;
    Error.stackTraceLimit = DEEPEST_CALLER;
    const sites = new Error().stack;
    return sites.filter((site) => site.getFileName() && !site.getFileName().startsWith(PLUGIN));
  } catch {
    return null; // `Error` is frozen, or its stack is being formatted
  } finally {
    Reflect.set(Error, "prepareStackTrace", prepareStackTrace);
    Reflect.set(Error, "stackTraceLimit", stackTraceLimit);
  }
}

/** Return whose code made the present call. */
function origin(sites = frames()) {
  if (!sites) return Origin.PROJECT;
  for (const site of sites) {
    const name = site.getFileName();
    if (name.startsWith("node:internal/modules/")) return Origin.LOADER;
    if (ONLY_PASSES_ON.test(name)) continue;
    if (RUNNER.test(name)) return Origin.RUNNER;
    return name.includes("/node_modules/") ? Origin.LIBRARY : Origin.PROJECT;
  }
  return Origin.NODE;
}

module.exports = {
  Origin,
  Phase,
  frames,
  has,
  isShared,
  need,
  open,
  origin,
  sharing,
  state,
  unit,
  write,
};

// Under this name, the coverage of V8 does not take the file for one of the project.
//# sourceURL=toprope:log.cjs

// Notes each file that a runner, its workers and its child processes read, for ../loads.py.
// Every loader gets its modules through `fs`: Node's own two, Jest's and Vite's.
/* istanbul ignore file */
"use strict";

const childProcess = require("child_process");
const fs = require("fs");
const path = require("path");
const { fileURLToPath } = require("url");
const threads = require("worker_threads");
const { before } = require("./wrap.cjs");

// Taken now, because tests may mock them later.
const { openSync, writeSync } = fs;
const { resolve } = path;

const VARIABLE = "TOPROPE_LOADS";
const OPTION = `--require ${JSON.stringify(__filename)}`;

const seen = new Set();
let log;
let reports;

/** Start writing into this folder, and have workers and child processes do the same. */
function reportTo(folder) {
  if (log !== undefined) return;
  try {
    log = openSync(path.join(folder, `node-${process.pid}.loads`), "a");
    seen.forEach(write);
  } catch {
    return; // a daemon may outlive the folder of reports
  }
  threads.setEnvironmentData?.(VARIABLE, folder);
  reports = folder;
}

function write(file) {
  writeSync(log, `F${file}\0`);
}

function note(given) {
  let file = given;
  if (given?.protocol === "file:") file = fileURLToPath(given.href);
  if (typeof file !== "string") return;
  file = resolve(file);
  if (seen.has(file) || isOnlyIndexed(file)) return;
  seen.add(file);
  if (log !== undefined) write(file);
}

/** Jest reads all of a project's files for its index, whether or not a test needs them. */
function isOnlyIndexed(file) {
  if (file.includes("/node_modules/")) return false;
  return String(new Error().stack).includes("/jest-haste-map/");
}

function watchReads() {
  const noteFirst = ([file]) => note(file);
  function noteUnlessWritten([file, flags]) {
    if (!/^[wa]/.test(typeof flags === "string" ? flags : "")) note(file);
  }
  for (const owner of [fs, fs.promises]) {
    before(owner, "readFile", noteFirst);
    before(owner, "open", noteUnlessWritten);
  }
  before(fs, "readFileSync", noteFirst);
  before(fs, "openSync", noteUnlessWritten);
  before(process, "dlopen", ([, file]) => note(file));
}

function followChildren() {
  /** Return the variables to add for a child, which takes them out again as it starts. */
  function additions(env, words) {
    const isRestricted = /--(experimental-)?permission/.test(`${words} ${env.NODE_OPTIONS}`);
    if (!reports || !env.PATH || isRestricted) return {};
    return { [VARIABLE]: reports, NODE_OPTIONS: `${OPTION} ${env.NODE_OPTIONS ?? ""}`.trim() };
  }
  before(childProcess.ChildProcess.prototype, "spawn", ([options]) => {
    const env = Object.fromEntries(options.envPairs.map((pair) => pair.split(/=(.*)/s, 2)));
    Object.assign(env, additions(env, options.args));
    options.envPairs = Object.entries(env).map((pair) => pair.join("="));
  });
  // A thread with variables of its own, as Vitest makes them, inherits no preload.
  threads.Worker = new Proxy(threads.Worker, {
    construct(Worker, [file, given], kind) {
      let options = given;
      if (given?.env?.PATH) {
        options = { ...given, env: { ...given.env, ...additions(given.env, given.execArgv) } };
      }
      return Reflect.construct(Worker, [file, options], kind);
    },
  });
  for (const name of ["spawnSync", "execSync", "execFileSync"]) {
    before(childProcess, name, (args) => {
      let at = 1;
      if (name !== "execSync" && (Array.isArray(args[1]) || args.length > 2)) at = 2;
      if (typeof (args[at] ?? {}) !== "object") return;
      const env = args[at]?.env ?? process.env;
      const added = additions(env, args.slice(0, at));
      if (added[VARIABLE]) args[at] = { ...args[at], env: { ...env, ...added } };
    });
  }
}

/** Return the folder that a parent reports to, and leave the environment as the parent gave it. */
function inheritedFolder() {
  const { env } = process;
  const folder = env[VARIABLE];
  if (!folder) return threads.getEnvironmentData?.(VARIABLE);
  delete env[VARIABLE];
  env.NODE_OPTIONS = (env.NODE_OPTIONS ?? "").split(OPTION).join("").trim();
  if (!env.NODE_OPTIONS) delete env.NODE_OPTIONS;
  return folder;
}

watchReads();
followChildren();
const inherited = inheritedFolder();
if (inherited) reportTo(inherited);

module.exports = { reportTo };

// Under this name, the coverage of V8 does not take the file for one of the project.
//# sourceURL=toprope:loads.cjs

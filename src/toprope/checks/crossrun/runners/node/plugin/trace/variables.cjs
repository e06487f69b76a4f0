// Notes the environment variables that are read.
/* istanbul ignore file */
"use strict";

const { isProxy } = require("util").types;
const { MessagePort, Worker } = require("worker_threads");
const { before } = require("../wrap.cjs");
const log = require("./log.cjs");

const LOGS = /\/node_modules\/(debug|obug)\//; // which looks through all variables for its own
const DECIDES_ON_OUTPUT =
  /\/node_modules\/(debug|obug|picocolors|std-env|supports-color|tinyrainbow|yargs)\//;
const CLONED_DEPTH = 3;
const watched = new WeakSet();

/** Watch the variables of a process object, which under Jest each file of tests has its own of. */
function watchVariables(owner) {
  function noting(trap) {
    return (env, name) => {
      if (typeof name === "string") note(name);
      return Reflect[trap](env, name);
    };
  }
  owner.env = new Proxy(owner.env, {
    get: noting("get"),
    has: noting("has"),
    getOwnPropertyDescriptor: noting("getOwnPropertyDescriptor"),
    set: (env, name, value) => Reflect.set(env, name, value),
    ownKeys(env) {
      note("*");
      return Reflect.ownKeys(env);
    },
  });
  watched.add(owner.env);
}

/** A runner copies all variables for its workers, so only what others read counts. */
function note(name) {
  const entry = `V${name}`;
  const owner = log.isShared() ? "" : log.unit();
  if (log.has(owner, entry) || log.has(owner, "V*")) return;
  // Vitest's `import.meta.env` is a proxy, which reads for its caller.
  const sites = log.frames()?.filter((site) => site.getFunctionName() !== "get" || !isVitest(site));
  const reader = sites?.[0]?.getFileName() ?? "";
  if (reader.startsWith("node:") || (!owner && DECIDES_ON_OUTPUT.test(reader))) return;
  if (name === "*" && LOGS.test(reader)) return;
  const origin = log.origin(sites);
  if (origin === log.Origin.PROJECT || origin === log.Origin.LIBRARY) log.need(entry);
}

function isVitest(site) {
  return /\/node_modules\/(vitest|vite-node)\//.test(site.getFileName());
}

/** The environment can be cloned, and a proxy cannot. */
function keepCloneable() {
  const prepare = (args) => {
    if (args.length) args[0] = cloneable(args[0]);
  };
  before(globalThis, "structuredClone", prepare);
  before(require("v8"), "serialize", prepare);
  before(MessagePort.prototype, "postMessage", prepare);
  before(Worker.prototype, "postMessage", prepare);
}

/** Return a value, or a copy in which plain objects stand for the watched environments. */
function cloneable(value, depth = CLONED_DEPTH) {
  if (watched.has(value)) {
    log.need("V*");
    return { ...value };
  }
  if (!depth || !value || typeof value !== "object" || isProxy(value)) return value;
  if (Object.getPrototypeOf(Object.getPrototypeOf(value) ?? {})) return value; // it is not plain
  let result = value;
  for (const [key, field] of Object.entries(Object.getOwnPropertyDescriptors(value))) {
    const copy = cloneable(field.value, depth - 1);
    if (!Object.is(copy, field.value)) result = { ...result, [key]: copy };
  }
  return result;
}

module.exports = { cloneable, keepCloneable, watchVariables };

// Under this name, the coverage of V8 does not take the file for one of the project.
//# sourceURL=toprope:variables.cjs

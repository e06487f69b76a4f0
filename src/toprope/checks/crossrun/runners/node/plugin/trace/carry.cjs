// What a runner's main process tells of an incremental gate, and which files it leaves out.
/* istanbul ignore file */
"use strict";

const { resolve } = require("path");
const shared = require("../shared.cjs");
const log = require("./log.cjs");

const MEASURES_COVERAGE = "it measures the coverage of all its tests";
const SHARES_STATE = "its files of tests share one process";

const carried = new Set(shared.config.carried);

/** Say that this process is the runner, so that its log and its workers' count. */
function begin() {
  log.write("", `I${process.execPath} ${process.version}`);
  const { NODE_V8_COVERAGE, NYC_CONFIG } = process.env;
  if (NODE_V8_COVERAGE || NYC_CONFIG) runWhole(MEASURES_COVERAGE);
  for (const option of process.execArgv.join("\0").matchAll(/--env-file[\w-]*[=\0]([^\0]+)/g)) {
    log.write("", `F${resolve(option[1])}`);
  }
}

/** Leave nothing out, for this reason. */
function runWhole(why) {
  log.write("", `!${why}`);
  carried.clear();
}

/** Leave nothing out, and let no change pass without a run. `why` goes on from "it". */
function runAlways(why) {
  log.write("", `A${why}`);
  runWhole(`it ${why}`);
}

/** Tell of a file of tests that the runner found, and return whether it is to run. */
function mustRun(file) {
  const name = shared.sourceOf(file);
  log.write(file, `${carried.has(name) ? "C" : "N"}${name}`);
  return !carried.has(name);
}

/** Leave out at most all but one of these files. */
function runOneOf(files) {
  const names = files.map(shared.sourceOf);
  if (names.every((name) => carried.has(name))) carried.delete(names[0]);
}

function took(file, milliseconds) {
  log.write(file, `D${milliseconds || 0}`);
}

/** Tell of suffixes in two parts, such as `web.js`, which win over a plain one. */
function resolves(suffixes) {
  for (const suffix of suffixes ?? []) {
    const [, variant] = /^\.?(.+)\.\w+$/.exec(suffix) ?? [];
    if (variant) log.write("", `X${variant}`);
  }
}

module.exports = {
  MEASURES_COVERAGE,
  SHARES_STATE,
  begin,
  carried,
  mustRun,
  resolves,
  runAlways,
  runOneOf,
  runWhole,
  took,
};

// Under this name, the coverage of V8 does not take the file for one of the project.
//# sourceURL=toprope:carry.cjs

// node:test in an incremental gate. Each file of tests has a process of its own.
/* istanbul ignore file */
"use strict";

const carry = require("./carry.cjs");
const log = require("./log.cjs");

const { uptime } = process;

function beginParent() {
  const options = `${process.execArgv.join(" ")} ${process.env.NODE_OPTIONS}`;
  carry.begin();
  if (/--experimental-test-coverage/.test(options)) carry.runWhole(carry.MEASURES_COVERAGE);
  if (/--test-rerun-failures/.test(options)) carry.runAlways("chooses tests itself");
}

function beginTests(isChild) {
  carry.begin();
  if (isChild) process.on("exit", () => carry.took(log.unit(), uptime() * 1000));
  else carry.runAlways("runs all its files in one process");
}

module.exports = { beginParent, beginTests };

// Under this name, the coverage of V8 does not take the file for one of the project.
//# sourceURL=toprope:node.cjs

// Tracing for an incremental gate, in a runner and in each of its workers.
/* istanbul ignore file */
"use strict";

const { existsSync, writeFileSync } = require("fs");
const { syncBuiltinESMExports } = require("module");
const { setEnvironmentData } = require("worker_threads");
const log = require("./log.cjs");
const { watchUnseen } = require("./unseen.cjs");
const { keepCloneable, watchVariables } = require("./variables.cjs");

let isStarted = false;

/** Start tracing this thread. `settings` are fields of the log's state. */
function start(settings) {
  if (isStarted) return;
  isStarted = true;
  if (!log.open(settings)) return;
  setEnvironmentData("TOPROPE_NEEDS", settings);
  require("./files.cjs")();
  watchVariables(process);
  keepCloneable();
  watchUnseen(() => ["--require", starterFor(settings)]);
  require("./jest.cjs").watchSandboxes();
  syncBuiltinESMExports();
}

function starterFor(settings) {
  const starter = `${settings.reports}/${settings.family}-worker.cjs`;
  const call = `startWorker(${JSON.stringify(settings)}, __filename)`;
  const code = `require(${JSON.stringify(__filename)}).${call};\n//# sourceURL=toprope:worker.cjs`;
  if (!existsSync(starter)) writeFileSync(starter, code);
  return starter;
}

function startWorker(settings, starter) {
  const at = process.execArgv.indexOf(starter);
  if (at > 0) process.execArgv.splice(at - 1, 2); // or a test's own children would inherit it
  start({ ...settings, phase: log.Phase.RUNNING });
  require("./vitest.cjs").watchModules();
}

module.exports = { start, startWorker };

// Under this name, the coverage of V8 does not take the file for one of the project.
//# sourceURL=toprope:index.cjs

// Loaded into every Node.js process of a gate through NODE_OPTIONS.
// It does nothing until a test runner shows itself. These files must run on Node.js 16.
/* istanbul ignore file */
"use strict";

const VITEST = /\/vitest\/(vitest\.mjs|dist\/cli\.m?js)$/;
const MOCHA = /\/mocha\/(bin\/_?mocha|lib\/cli\/cli)(\.c?js)?$/;
const PACKAGE_MANAGER = /\/(npm-cli|npx-cli|pnpm|yarn)\.c?js$/;

const { env } = process;
const { getEnvironmentData } = require("worker_threads");
if (getEnvironmentData?.("TOPROPE_LOADS")) require("./loads.cjs");
const tracing = getEnvironmentData?.("TOPROPE_NEEDS");
if (tracing) require("./trace/index.cjs").start(tracing);
if (isWanted()) {
  const { config, reports, root } = require("./shared.cjs");
  if (config.notes_loads) require("./loads.cjs");
  const main = realPath(process.argv[1]);
  if (config.carried && !PACKAGE_MANAGER.test(main)) {
    const unit = env.NODE_TEST_CONTEXT ? main : "";
    require("./trace/index.cjs").start({ reports, root, unit, family: process.pid });
  }
  if (VITEST.test(main)) {
    require("./vitest.cjs")(main);
  } else if (MOCHA.test(main)) {
    require("./mocha.cjs")();
  } else if (!PACKAGE_MANAGER.test(main)) {
    require("./node.cjs")();
    if (!env.NODE_TEST_CONTEXT) require("./jest.cjs")();
  }
}

function isWanted() {
  // A daemon that the gate started may outlive the folder of reports.
  if (!env.TOPROPE_NODE || !realPath(env.TOPROPE_NODE)) return false;
  if (parseInt(process.versions.node) < 16) return false;
  const { config } = require("./shared.cjs");
  const isStartedByPytest = (env.PYTEST_CURRENT_TEST || "") !== config.outer_test;
  return !isStartedByPytest && require("worker_threads").isMainThread;
}

function realPath(file) {
  try {
    return require("fs").realpathSync(file);
  } catch {
    return "";
  }
}

// Under this name, the coverage of V8 does not take the file for one of the project.
//# sourceURL=toprope:preload.cjs

// Loaded into every Node.js process of a gate through NODE_OPTIONS. It does nothing until a test runner shows itself.
"use strict";

const { env } = process;
if (isWanted()) {
  const main = realPath(process.argv[1]);
  if (/\/vitest\/(vitest\.mjs|dist\/cli\.m?js)$/.test(main)) require("./vitest.cjs")(main);
  else if (/\/mocha\/(bin\/_?mocha|lib\/cli\/cli)(\.c?js)?$/.test(main)) require("./mocha.cjs")();
  else if (!/\/(npm-cli|npx-cli|pnpm|yarn)\.c?js$/.test(main)) {
    require("./node.cjs")();
    if (!env.NODE_TEST_CONTEXT) require("./jest.cjs")();
  }
}

function isWanted() {
  // A daemon that the gate started may outlive the folder of reports.
  if (!env.TOPROPE_NODE || !realPath(env.TOPROPE_NODE) || parseInt(process.versions.node) < 16) return false;
  const isStartedByPytest = (env.PYTEST_CURRENT_TEST || "") !== require("./shared.cjs").orders.outer_test;
  return !isStartedByPytest && require("worker_threads").isMainThread;
}

function realPath(file) {
  try {
    return require("fs").realpathSync(file);
  } catch {
    return "";
  }
}

// Vitest in an incremental gate. Each file of tests has a worker of its own, for which Vite's
// server reads and transforms the modules.
/* istanbul ignore file */
"use strict";

const { resolve } = require("path");
const vm = require("vm");
const { around, before } = require("../wrap.cjs");
const log = require("./log.cjs");

const { Phase, state } = log;

/** Note each module as it is evaluated, whichever cache its code came from. */
function watchModules() {
  state.findUnit = () => globalThis.__vitest_worker__?.filepath ?? "";
  before(vm, "runInThisContext", ([, { filename }]) => {
    if (!filename.startsWith("/")) return;
    log.need(`F${filename}`);
    log.need(`F${filename.replace(/\?.*/, "")}`);
  });
}

/** Have the main process leave out the carried files. */
function leaveOutCarried(prototype, isIsolated) {
  const carry = require("./carry.cjs");
  watchModules(); // before version 4, that shows the global setup and the reporters
  before(prototype, "start", () => {
    state.phase = Phase.FINDING_TESTS;
  });
  around(prototype, "runFiles", async (run, args, vitest) => {
    state.phase = Phase.RUNNING;
    carry.begin();
    for (const { config } of [vitest, ...vitest.projects]) {
      noteMeaning(carry, config);
      if (!isIsolated(config) || /^vm/.test(config.pool)) carry.runWhole(carry.SHARES_STATE);
    }
    const found = args[0];
    args[0] = found.filter((file) => carry.mustRun(file.moduleId ?? file[1]));
    if (args[0].length < found.length) vitest.config.passWithNoTests = true;
    try {
      return await run();
    } finally {
      noteServers(carry, vitest);
      noteResults(carry, vitest);
    }
  });
}

function noteMeaning(carry, config) {
  if (config.coverage?.enabled) carry.runWhole(carry.MEASURES_COVERAGE);
  if (config.shard) carry.runWhole("it runs a shard of its tests");
  if (config.typecheck?.enabled) carry.runWhole("it checks types across files");
  for (const { enabled, include } of Object.values(config.deps?.optimizer ?? {})) {
    if (enabled && include?.length) carry.runAlways("bundles modules before its tests");
  }
  if (config.changed || config.related) carry.runAlways("chooses tests itself");
  if (config.browser?.enabled) carry.runAlways("runs tests in a browser");
}

/** A bundler reads the config in native code, and the server runs some modules for itself. */
function noteServers(carry, vitest) {
  for (const owner of [vitest, ...vitest.projects]) {
    const { config, environments } = owner.vite ?? owner.server;
    const ownModules = environments?.__vitest__?.moduleGraph.fileToModulesMap.keys() ?? [];
    for (const file of [config.configFile, ...config.configFileDependencies, ...ownModules]) {
      if (file) log.write("", `F${resolve(file)}`);
    }
    for (const prefix of [config.envPrefix ?? []].flat()) log.write("", `V${prefix}*`);
    carry.resolves(config.resolve.extensions);
  }
}

function noteResults(carry, { config, state: results }) {
  const files = results.getFiles();
  // After `bail`, the tests that never ran look skipped.
  const isCutShort = config.bail && files.some((file) => file.result?.state === "fail");
  for (const { filepath, result, collectDuration = 0, setupDuration = 0 } of files) {
    carry.took(filepath, (result?.duration ?? 0) + collectDuration + setupDuration);
    if (isCutShort) log.write(filepath, "Amay have been cut short");
  }
}

module.exports = { leaveOutCarried, watchModules };

// Under this name, the coverage of V8 does not take the file for one of the project.
//# sourceURL=toprope:vitest.cjs

// Jest in an incremental gate. One process runs many files of tests, each in a new `Runtime`,
// which reads every module anew. Transformers, resolvers and environments outlive it.
/* istanbul ignore file */
"use strict";

const Module = require("module");
const { around, before } = require("../wrap.cjs");
const log = require("./log.cjs");
const { noteOpenConnections } = require("./unseen.cjs");
const { watchVariables } = require("./variables.cjs");

const { Phase, state } = log;
const CHECKS_TYPES = "ts-jest checks types across files, unless isolatedModules is set";

const wrapped = new WeakSet();

function isNew(value) {
  return !wrapped.has(value) && Boolean(wrapped.add(value));
}

function watchSandboxes() {
  around(Module, "_load", (load, [request]) => {
    const loaded = load();
    if (request === "jest-runtime" && loaded.default && isNew(loaded)) {
      loaded.default = new Proxy(loaded.default, { construct: newRuntime });
    }
    return loaded;
  });
}

function newRuntime(Runtime, args, kind) {
  const runtime = Reflect.construct(Runtime, args, kind);
  if (log.unit() && !state.reusesProcess) return runtime; // a test of another runner made it
  const [, environment, resolver, transformer] = args;
  state.reusesProcess = true;
  state.unit = args.find((each) => typeof each === "string") ?? "";
  log.need(`F${state.unit}`);
  noteOpenConnections();
  watchVariables(environment.global.process);
  around(environment, "setup", log.sharing);
  around(transformer, "transform", log.sharing);
  around(transformer, "transformAsync", log.sharing);
  if (isNew(resolver.constructor)) watchResolver(resolver.constructor);
  before(runtime, "teardown", () => {
    state.unit = "";
    if (checksTypes(transformer)) log.write("", `!${CHECKS_TYPES}`);
  });
  return runtime;
}

function watchResolver(Resolver) {
  around(Resolver, "findNodeModule", (find, [request]) => {
    const found = log.sharing(find);
    if (!found) log.need(`Q${request}`);
    return found;
  });
  around(Resolver, "findNodeModuleAsync", (find, [request]) => {
    log.need(`Q${request}`);
    return log.sharing(find);
  });
}

/** Then a file depends on types and constants from files that it never loads. */
function checksTypes({ _transformCache: transformers }) {
  for (const { transformer } of transformers.values()) {
    const sets = transformer.constructor?._cachedConfigSets;
    if (sets?.some(({ configSet }) => !configSet.isolatedModules)) return true;
  }
  return false;
}

/** Have the main process leave out the carried files. Return the global config to run with. */
function leaveOutCarried({ globalConfig, configs }) {
  const carry = require("./carry.cjs");
  const { onlyChanged, onlyFailures, findRelatedTests, testSequencer } = globalConfig;
  carry.begin();
  state.phase = Phase.FINDING_TESTS;
  if (globalConfig.collectCoverage) carry.runWhole(carry.MEASURES_COVERAGE);
  if (onlyChanged || onlyFailures || findRelatedTests) carry.runAlways("chooses tests itself");
  for (const { runner, moduleFileExtensions, haste } of configs) {
    if (!runner.includes("/jest-runner/")) carry.runAlways("has a runner of its own");
    const platforms = [haste?.defaultPlatform ?? [], haste?.platforms ?? []].flat();
    carry.resolves([...moduleFileExtensions, ...platforms.map((name) => `${name}.js`)]);
  }
  if (!testSequencer.includes("/@jest/test-sequencer/")) {
    carry.runWhole("it puts its files in an order of its own");
    state.phase = Phase.RUNNING;
    return globalConfig;
  }

  // The files are sorted after a shard has been chosen.
  around(require(testSequencer).default.prototype, "sort", (sort, args) => {
    for (const files of filesOfProjectsWithSnapshots(args[0])) carry.runOneOf(files);
    args[0] = args[0].filter((test) => carry.mustRun(test.path));
    const sorted = sort();
    state.phase = Phase.RUNNING;
    return sorted;
  });
  if (!carry.carried.size) return globalConfig;
  return Object.freeze({ ...globalConfig, passWithNoTests: true });
}

/** Jest fails for a file of snapshots that has no tests, but looks only in projects that ran. */
function* filesOfProjectsWithSnapshots(tests) {
  for (const project of new Set(tests.map((test) => test.context))) {
    if (!project.hasteFS.matchFiles(/\.snap$/).length) continue;
    yield tests.filter((test) => test.context === project).map((test) => test.path);
  }
}

function noteResults({ testResults }) {
  const { took } = require("./carry.cjs");
  for (const { testFilePath, perfStats } of testResults) took(testFilePath, perfStats?.runtime);
}

module.exports = { leaveOutCarried, noteResults, watchSandboxes };

// Under this name, the coverage of V8 does not take the file for one of the project.
//# sourceURL=toprope:jest.cjs

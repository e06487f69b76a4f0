// Jest, wherever a program loads it: its own command, react-scripts, a script that calls runCLI.
/* istanbul ignore file */
"use strict";

const Module = require("module");
const path = require("path");
const shared = require("./shared.cjs");

// For each of Jest's modules, a function that gives the exports to replace.
const OVERRIDES = new Map([
  ["@jest/core", coreOverrides],
  ["jest-config", configOverrides],
]);
const wrapped = new Map();
let report;

module.exports = function () {
  const load = Module._load;
  Module._load = function (request, ...rest) {
    const loaded = load.call(this, request, ...rest);
    const overrides = OVERRIDES.get(request);
    if (!overrides) return loaded;
    if (!wrapped.has(loaded)) {
      wrapped.set(loaded, { __esModule: loaded.__esModule, ...loaded, ...overrides(loaded) });
    }
    return wrapped.get(loaded);
  };
};

function coreOverrides(core) {
  const { getTestPaths } = core.SearchSource.prototype;
  core.SearchSource.prototype.getTestPaths = async function (...options) {
    const found = await getTestPaths.apply(this, options);
    if (!shared.config.files) return found;
    return { ...found, tests: found.tests.filter((test) => shared.isSelected(test.path)) };
  };
  async function runCLI(...options) {
    report ??= shared.begin("jest");
    shared.withdraw();
    const run = await core.runCLI(...options);
    run.results.testResults.forEach(reportFile);
    if (shared.config.carried) require("./trace/jest.cjs").noteResults(run.results);
    report.end();
    return run;
  }
  return { runCLI };
}

function reportFile({ testFilePath: file, testExecError, failureMessage, testResults }) {
  if (testExecError?.message) report.test(file, [], "failed", testExecError);
  else if (testExecError) report.test(file, [], "failed", failureMessage);
  for (const test of testResults) {
    const error = test.failureMessages?.[0] ?? "";
    const titles = [...test.ancestorTitles, test.title];
    report.test(file, titles, outcomeOf(test, error), error, test.invocations > 1);
  }
}

function outcomeOf({ status, failing }, error) {
  if (status === "passed" && failing) return "expected to fail";
  if (status === "passed") return "passed";
  if (status !== "failed") return "skipped";
  if (/^(Error: )?Failing test passed even though/.test(error)) return "passed";
  if (/^.*(Exceeded timeout of|Timeout - Async callback)/.test(error)) return "cut off";
  return "failed";
}

function configOverrides(original) {
  async function readConfigs(...options) {
    const read = await original.readConfigs(...options);
    report?.setup(harnessModules(read), true);
    if (report && shared.config.carried) {
      return { ...read, globalConfig: require("./trace/jest.cjs").leaveOutCarried(read) };
    }
    if (!shared.config.in_corner) return read;
    return {
      ...read,
      globalConfig: globalConfigForCorner(read.globalConfig),
      configs: read.configs.map(projectForCorner),
    };
  }
  return { readConfigs };
}

function harnessModules({ globalConfig, configs }) {
  const modules = [];
  for (const project of configs) {
    modules.push(
      project.setupFiles,
      project.setupFilesAfterEnv,
      project.snapshotSerializers,
      project.transform,
      project.globalSetup,
      project.testEnvironment,
      project.testRunner,
      project.runner,
      project.resolver,
    );
  }
  modules.push(
    shared.preloaded(process.argv),
    globalConfig.globalSetup,
    globalConfig.testResultsProcessor,
    globalConfig.testSequencer,
    globalConfig.filter,
  );
  return modules.flat(2);
}

/** Have Jest run every selected test, write no snapshot, and measure coverage only for us. */
function globalConfigForCorner(globalConfig) {
  return Object.freeze({
    ...globalConfig,
    bail: 0,
    ci: true,
    updateSnapshot: "none",
    watchman: false,
    passWithNoTests: true,
    onlyChanged: false,
    onlyFailures: false,
    lastCommit: false,
    changedSince: undefined,
    collectCoverage: shared.config.cover.length > 0,
    coverageReporters: [["lcovonly", { file: `${process.pid}.lcov`, projectRoot: shared.root }]],
    coverageDirectory: shared.reports,
    coverageThreshold: undefined,
  });
}

function projectForCorner(project) {
  return Object.freeze({
    ...project,
    cacheDirectory: path.join(shared.config.lasting, "jest"),
    transform: project.transform?.map(withoutTypeChecks),
  });
}

// A type error would fail a whole file, and so say nothing about what its tests observe.
function withoutTypeChecks([pattern, transformer, options]) {
  if (!/\/ts-jest\//.test(transformer)) return [pattern, transformer, options];
  return [pattern, transformer, { ...options, diagnostics: false }];
}

// Under this name, the coverage of V8 does not take the file for one of the project.
//# sourceURL=toprope:jest.cjs

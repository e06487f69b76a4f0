// Jest, heard where any program loads it: its own command, react-scripts, a script that calls runCLI.
"use strict";

const Module = require("module");
const path = require("path");
const probe = require("./shared.cjs");

const { orders } = probe;
const wrapped = new Map();
let report;

module.exports = function () {
  const load = Module._load;
  Module._load = function (request, ...rest) {
    const loaded = load.call(this, request, ...rest);
    const wrap = request === "@jest/core" ? heard : request === "jest-config" ? configured : null;
    if (!wrap) return loaded;
    if (!wrapped.has(loaded)) wrapped.set(loaded, { __esModule: loaded.__esModule, ...loaded, ...wrap(loaded) });
    return wrapped.get(loaded);
  };
};

function heard(core) {
  const { getTestPaths } = core.SearchSource.prototype;
  core.SearchSource.prototype.getTestPaths = async function (...options) {
    const found = await getTestPaths.apply(this, options);
    return orders.files ? { ...found, tests: found.tests.filter((test) => probe.isSelected(test.path)) } : found;
  };
  async function runCLI(...options) {
    report ??= probe.begin("jest");
    probe.withdraw();
    const run = await core.runCLI(...options);
    run.results.testResults.forEach(reportFile);
    report.end();
    return run;
  }
  return { runCLI };
}

function reportFile({ testFilePath: file, testExecError, failureMessage, testResults }) {
  if (testExecError) report.test(file, [], "failed", testExecError.message ? testExecError : failureMessage);
  for (const test of testResults) {
    const error = test.failureMessages?.[0] ?? "";
    const titles = [...test.ancestorTitles, test.title];
    report.test(file, titles, outcome(test, error), error, test.invocations > 1);
  }
}

function outcome({ status, failing }, error) {
  if (status === "passed") return failing ? "expected to fail" : "passed";
  if (status !== "failed") return "skipped";
  if (/^(Error: )?Failing test passed even though/.test(error)) return "passed";
  return /^.*(Exceeded timeout of|Timeout - Async callback)/.test(error) ? "cut off" : "failed";
}

function configured(original) {
  async function readConfigs(...options) {
    const read = await original.readConfigs(...options);
    const { globalConfig, configs } = read;
    const early = configs.flatMap((config) => [
      ...[config.setupFiles, config.setupFilesAfterEnv, config.snapshotSerializers, config.transform].flat(2),
      ...[config.globalSetup, config.testEnvironment, config.testRunner, config.runner, config.resolver],
    ]);
    const { globalSetup, testResultsProcessor, testSequencer, filter } = globalConfig;
    const named = probe.preloaded(process.argv);
    report?.setup([...early, ...named, globalSetup, testResultsProcessor, testSequencer, filter], true);
    if (!orders.in_corner) return read;
    return { ...read, globalConfig: wholeRunInCorner(globalConfig), configs: configs.map(projectInCorner) };
  }
  return { readConfigs };
}

function wholeRunInCorner(config) {
  const quiet = { bail: 0, ci: true, updateSnapshot: "none", watchman: false, passWithNoTests: true };
  const everything = { onlyChanged: false, onlyFailures: false, lastCommit: false, changedSince: undefined };
  const coverage = { coverageReporters: [["lcovonly", { file: `${process.pid}.lcov`, projectRoot: probe.root }]] };
  return Object.freeze({
    ...{ ...config, ...quiet, ...everything, ...coverage },
    ...{ collectCoverage: orders.cover.length > 0, coverageDirectory: probe.reports, coverageThreshold: undefined },
  });
}

// A type error would fail a whole file, and so say nothing about what its tests observe.
function projectInCorner(config) {
  const untyped = ([pattern, module, options]) =>
    /\/ts-jest\//.test(module) ? [pattern, module, { ...options, diagnostics: false }] : [pattern, module, options];
  const cacheDirectory = path.join(orders.lasting, "jest");
  return Object.freeze({ ...config, cacheDirectory, transform: config.transform?.map(untyped) });
}

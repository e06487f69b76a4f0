// Vitest. A reporter named from outside would replace the project's own,
// so the methods of its main class are wrapped instead.
/* istanbul ignore file */
"use strict";

const { existsSync, readdirSync } = require("fs");
const Module = require("module");
const path = require("path");
const { pathToFileURL } = require("url");
const shared = require("./shared.cjs");

module.exports = function (main) {
  const dist = main.replace(/\/(vitest\.mjs|dist\/cli\.m?js)$/, "/dist");
  const { runMain } = Module;
  Module.runMain = function (...options) {
    const start = () => runMain.apply(this, options);
    mainPrototype(dist).then(listen).finally(released).then(start, start);
  };
};

/** A corner that was started early waits here, with Vitest loaded and nothing of the project. */
async function released() {
  const has = (name) => existsSync(path.join(shared.reports, name));
  while (has("held") && !has("released")) await new Promise((wake) => setTimeout(wake, 10));
}

/** Find the main class's prototype. From version 3, the chunk that defines the class exports it. */
async function mainPrototype(dist) {
  for (const chunk of apiChunks(dist)) {
    const exported = Object.values(await import(pathToFileURL(chunk)));
    const vitest = exported.find((each) => each?.name === "Vitest");
    if (vitest) return vitest.prototype;
    const plugin = exported.find((each) => each?.name === "VitestPlugin");
    if (plugin) return prototypeMadeBy(plugin);
  }
  throw new Error("this version of Vitest is not known");
}

function apiChunks(dist) {
  const chunks = [];
  for (const folder of [path.join(dist, "chunks"), path.join(dist, "vendor")]) {
    if (!existsSync(folder)) continue;
    for (const name of readdirSync(folder)) {
      if (/^cli-api\..*js$/.test(name)) chunks.push(path.join(folder, name));
    }
  }
  return chunks;
}

/** Before version 3, have VitestPlugin make an instance, and stop that at its first assignment. */
function prototypeMadeBy(plugin) {
  let found;
  function set() {
    found = Object.getPrototypeOf(this);
    throw new Error("that is far enough");
  }
  Object.defineProperty(Object.prototype, "mode", { set, configurable: true });
  plugin().catch(() => {});
  delete Object.prototype.mode;
  return found;
}

function listen(vitest) {
  const { start, runFiles, report: tellReporters } = vitest;
  const report = shared.begin("vitest");
  shared.withdraw();
  vitest.start = function (...options) {
    const configs = [this.config, ...this.projects.map((project) => project.config)];
    const harness = [];
    for (const config of configs) {
      harness.push(config.setupFiles, config.globalSetup, config.runner);
    }
    harness.push(shared.preloaded(process.argv));
    report.setup(harness.flat(), configs.every(isIsolated));
    if (shared.config.in_corner) configs.forEach(configureForCorner);
    return start.apply(this, options);
  };
  vitest.runFiles = function (files, ...rest) {
    const selected = files.filter((file) => shared.isSelected(file.moduleId ?? file[1]));
    return runFiles.call(this, selected, ...rest);
  };
  let hasEnded = false;
  vitest.report = function (event, ...rest) {
    if (!hasEnded && (event === "onTestRunEnd" || event === "onFinished")) {
      hasEnded = true;
      reportRun(report, this);
    }
    return tellReporters.call(this, event, ...rest);
  };
  if (shared.config.carried) require("./trace/vitest.cjs").leaveOutCarried(vitest, isIsolated);
}

function isIsolated(config) {
  if (config.isolate === false) return false;
  return !/"(isolate":false|single\w+":true)/.test(JSON.stringify(config.poolOptions ?? {}));
}

function configureForCorner(config) {
  Object.assign(config, {
    bail: 0,
    passWithNoTests: true,
    allowOnly: true,
    changed: false,
    related: undefined,
  });
  config.snapshotOptions.updateSnapshot = "none";
  if (!shared.config.cover.length) return;
  Object.assign(config.coverage, {
    enabled: hasCoverageProvider(config),
    reporter: [["lcovonly", { file: `${process.pid}.lcov`, projectRoot: shared.root }]],
    reportsDirectory: path.join(shared.reports, "coverage"),
    thresholds: undefined,
  });
}

function hasCoverageProvider(config) {
  const name = `@vitest/coverage-${config.coverage.provider ?? "v8"}`;
  return Module._nodeModulePaths(config.root).some((folder) => existsSync(path.join(folder, name)));
}

function reportRun(report, { state, config }) {
  for (const file of state.getFiles()) reportTask(report, file.filepath, file, []);
  let problem = "";
  if (!config.dangerouslyIgnoreUnhandledErrors) {
    const [unhandled] = state.getUnhandledErrors();
    if (unhandled) problem = `vitest caught an error outside its tests: ${unhandled.message}`;
  }
  report.end(problem);
}

/**
 * Report a test, or all the tests of a file or suite.
 * `hookError` is the failure of an enclosing suite, whose tests then look skipped or passed.
 */
function reportTask(report, file, task, titles, hookError) {
  let error;
  if (task.result?.state === "fail") error = task.result.errors?.[0];
  if (!task.tasks) {
    const outcome = outcomeOf(task, error, hookError);
    const retried = task.result?.retryCount > 0;
    report.test(file, titles, outcome, withSnapshotDiff(error ?? hookError), retried);
    return;
  }
  if (error && (!titles.length || !task.tasks.length)) report.test(file, [], "failed", error);
  for (const each of task.tasks) {
    reportTask(report, file, each, [...titles, each.name], error ?? hookError);
  }
}

function outcomeOf(task, error, hookError) {
  const state = task.result?.state;
  if (state === "run") return "cut off";
  if (state !== "fail" && !hookError) {
    if (state !== "pass") return "skipped";
    if (task.fails) return "expected to fail";
    return "passed";
  }
  if (task.fails && /^Expect test to fail/.test(error?.message)) return "passed";
  if (/^(Test|Hook) timed out in/.test((error ?? hookError)?.message)) return "cut off";
  return "failed";
}

function withSnapshotDiff(error) {
  if (!/^Snapshot /.test(error?.message)) return error;
  const expected = linesOnlyIn(error.expected, error.actual);
  const received = linesOnlyIn(error.actual, error.expected);
  return { ...error, message: `${error.message}\nExpected: ${expected}\nReceived: ${received}` };
}

// A snapshot may be long and differ in one line. Where lines only moved, all from there are given.
function linesOnlyIn(text, other) {
  const lines = String(text).split("\n");
  const otherLines = String(other).split("\n");
  const rest = lines.slice(lines.findIndex((line, at) => line !== otherLines[at]));
  const known = new Set(otherLines);
  const own = rest.filter((line) => !known.has(line));
  return (own.length ? own : rest).join("\n");
}

// Under this name, the coverage of V8 does not take the file for one of the project.
//# sourceURL=toprope:vitest.cjs

// Vitest. A reporter named from outside would replace the project's own, so its main class is heard instead.
"use strict";

const { existsSync, readdirSync } = require("fs");
const Module = require("module");
const path = require("path");
const { pathToFileURL } = require("url");
const probe = require("./shared.cjs");

const { orders } = probe;

module.exports = function (main) {
  const { runMain } = Module;
  Module.runMain = function (...options) {
    const start = () => runMain.apply(this, options);
    mainClass(main.replace(/\/(vitest\.mjs|dist\/cli\.m?js)$/, "/dist")).then(listen).then(start, start);
  };
};

/** No entry point exports it, but from version 3 the chunk that defines it does. */
async function mainClass(dist) {
  for (const folder of ["chunks", "vendor"].map((name) => path.join(dist, name)).filter(existsSync)) {
    for (const name of readdirSync(folder).filter((each) => /^cli-api\..*js$/.test(each))) {
      const exported = Object.values(await import(pathToFileURL(path.join(folder, name))));
      const [vitest, plugin] = ["Vitest", "VitestPlugin"].map((own) => exported.find((each) => each?.name === own));
      if (vitest || plugin) return vitest?.prototype ?? madeBy(plugin);
    }
  }
  throw new Error("this version of Vitest is not known");
}

/** Before that, the plugin makes an instance. It is stopped at the constructor's first assignment. */
function madeBy(plugin) {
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
  const { start, runFiles, report: announce } = vitest;
  const report = probe.begin("vitest");
  probe.withdraw();
  vitest.start = function (...options) {
    const configs = [this.config, ...this.projects.map((project) => project.config)];
    const early = configs.flatMap((config) => [config.setupFiles, config.globalSetup, config.runner].flat());
    report.setup([...early, ...probe.preloaded(process.argv)], configs.every(isIsolated));
    if (orders.in_corner) configs.forEach(setForCorner);
    return start.apply(this, options);
  };
  vitest.runFiles = function (files, ...rest) {
    return runFiles.call(this, files.filter((file) => probe.isSelected(file.moduleId ?? file[1])), ...rest);
  };
  let ended = false;
  const end = ({ state, config }) => {
    if (ended) return;
    ended = true;
    for (const file of state.getFiles()) reportTask(report, file.filepath, file, []);
    const [unhandled] = config.dangerouslyIgnoreUnhandledErrors ? [] : state.getUnhandledErrors();
    report.end(unhandled ? `vitest caught an error outside its tests: ${unhandled.message}` : "");
  };
  vitest.report = function (name, ...rest) {
    if (name === "onTestRunEnd" || name === "onFinished") end(this);
    return announce.call(this, name, ...rest);
  };
}

function isIsolated(config) {
  return config.isolate !== false && !/"(isolate":false|single\w+":true)/.test(JSON.stringify(config.poolOptions ?? {}));
}

function setForCorner(config) {
  Object.assign(config, { bail: 0, passWithNoTests: true, allowOnly: true, changed: false, related: undefined });
  config.snapshotOptions.updateSnapshot = "none";
  if (orders.cover.length) {
    const reporter = [["lcovonly", { file: `${process.pid}.lcov`, projectRoot: probe.root }]];
    const reportsDirectory = path.join(probe.reports, "coverage");
    Object.assign(config.coverage, { enabled: hasProvider(config), reporter, reportsDirectory, thresholds: undefined });
  }
}

function hasProvider(config) {
  const name = `@vitest/coverage-${config.coverage.provider ?? "v8"}`;
  return Module._nodeModulePaths(config.root).some((folder) => existsSync(path.join(folder, name)));
}

/** `cause` is the failure of an enclosing suite's hook, which leaves its tests looking skipped or passed. */
function reportTask(report, file, task, titles, cause) {
  const error = task.result?.state === "fail" ? task.result.errors?.[0] : undefined;
  if (!task.tasks) {
    const retried = task.result?.retryCount > 0;
    return report.test(file, titles, outcome(task, error, cause), withDiff(error ?? cause), retried);
  }
  if (error && (!titles.length || !task.tasks.length)) report.test(file, [], "failed", error);
  for (const each of task.tasks) reportTask(report, file, each, [...titles, each.name], error ?? cause);
}

function outcome(task, error, cause) {
  const state = task.result?.state;
  if (state === "pass" && !cause) return task.fails ? "expected to fail" : "passed";
  if (state === "run") return "cut off";
  if (state !== "fail" && !cause) return "skipped";
  if (task.fails && /^Expect test to fail/.test(error?.message)) return "passed";
  return /^(Test|Hook) timed out in/.test((error ?? cause)?.message) ? "cut off" : "failed";
}

function withDiff(error) {
  if (!/^Snapshot /.test(error?.message)) return error;
  return { ...error, message: `${error.message}\nExpected: ${error.expected}\nReceived: ${error.actual}` };
}

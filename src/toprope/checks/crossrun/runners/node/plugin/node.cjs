// node:test. Each process that runs tests is heard through its own stream of events, so the reporters stay as they are.
"use strict";

const { ChildProcess } = require("child_process");
const { existsSync } = require("fs");
const path = require("path");
const { pathToFileURL } = require("url");
const probe = require("./shared.cjs");

const isChild = Boolean(process.env.NODE_TEST_CONTEXT);
const entry = process.argv[1];
const CUT_OFF = ["testTimeoutFailure", "testAborted", "cancelledByParent"];
let report;
let mayEnd = false;
let startsFiles = false; // then its events are only those of its children over again
let [waiting, heard, failures] = [0, 0, 0];

module.exports = function () {
  if (isChild) {
    claim();
    mayEnd = !probe.isSelected(entry);
    if (mayEnd) process.exit(0);
  } else {
    watchChildren();
  }
  probe.onEmitter(/^TestsStream$/, listen);
};

function claim() {
  if (report) return;
  report = probe.begin("node");
  report.setup([], isChild);
  probe.withdraw();
  let uncaught;
  process.on("uncaughtExceptionMonitor", (error) => (uncaught ??= error));
  process.on("beforeExit", () => (mayEnd = true));
  process.on("exit", (code) => conclude(code, uncaught));
}

/** The runner counts a file that exits 0 as passed, whatever became of its tests. */
function conclude(code, uncaught) {
  const file = entry && existsSync(entry) ? entry : "";
  const caller = /node:internal\/process\/per_thread.*\n(.*)/.exec(new Error().stack)?.[1] ?? ""; // of process.exit
  const isEarly = !mayEnd && !caller.includes("node:internal/test_runner/") && (waiting > 0 || !heard);
  const isOwnChoice = file && [file, pathToFileURL(file).href].some((place) => caller.includes(`${place}:`));
  if (code && !failures) report.test(file, [], "failed", uncaught ?? `it ended with exit code ${code}`);
  else if (isEarly && isOwnChoice) report.test(file, [], "skipped");
  else if (isEarly && !code) return report.end(`process.exit(0) ended ${probe.sourceOf(file)} before its tests had run`);
  report.end();
}

/** Spare a corner the start-up of the files that it did not ask for. */
function watchChildren() {
  const { spawn } = ChildProcess.prototype;
  ChildProcess.prototype.spawn = function (options) {
    if (!report && options.envPairs?.some((pair) => pair.startsWith("NODE_TEST_CONTEXT="))) {
      if (!startsFiles) probe.begin("node").end();
      startsFiles = true;
      const file = options.args.slice(1).findLast((word) => /^[^-].*\.[cm]?[jt]sx?$/.test(word));
      if (file && !probe.isSelected(path.resolve(options.cwd ?? "", file))) {
        return spawn.call(this, { ...options, file: "/bin/sh", args: ["sh", "-c", ":"] });
      }
    }
    return spawn.call(this, options);
  };
}

function listen(stream) {
  const titles = [];
  const cancelled = []; // they learn the cause when their suite ends
  const on = (type, handle) => stream.on(type, (test) => startsFiles || handle(test));
  const fileOf = (test) => (isChild ? entry : (test.file ?? entry).replace(/^file:\/\//, ""));
  const isFile = (test) => !isChild && !test.nesting && path.resolve(test.name) === (test.file ?? test.name);
  on("test:enqueue", (test) => isFile(test) || (claim(), waiting++));
  on("test:start", (test) => titles.splice(test.nesting, Infinity, test.name));
  on("test:pass", (test) => isFile(test) || ended(test, outcome(test)));
  on("test:fail", (test) => {
    claim();
    failures += test.todo ? 0 : 1;
    const { error } = test.details;
    if (isFile(test)) report.test(path.resolve(test.name), [], "failed", error.cause ?? error);
    else ended(test, test.todo ? "expected to fail" : CUT_OFF.includes(error.failureType) ? "cut off" : "failed", error);
  });

  function ended(test, outcome, error) {
    claim();
    [waiting, heard] = [waiting - 1, heard + 1];
    const own = [...titles.slice(0, test.nesting), test.name];
    if (error?.failureType === "cancelledByParent" && test.nesting) return cancelled.push(own);
    const forItsParts = error?.failureType === "subtestsFailed";
    const cause = error?.cause ?? error;
    const hasCancelled = cancelled.length > 0 && cancelled[0].length > own.length;
    if (hasCancelled) {
      const shared = outcome === "failed" && !forItsParts ? outcome : "cut off";
      for (const each of cancelled.splice(0)) report.test(fileOf(test), each, shared, cause);
    }
    if (forItsParts || (hasCancelled && error?.failureType === "hookFailed")) return;
    if (test.details.type !== "suite") report.test(fileOf(test), own, outcome, cause);
    else if (outcome === "failed") report.test(fileOf(test), [], outcome, cause);
  }
}

// A test marked todo cannot fail the run, so its pass is none.
function outcome(test) {
  if (test.skip !== undefined || test.todo !== undefined) return "skipped";
  return test.expectFailure ? "expected to fail" : "passed";
}

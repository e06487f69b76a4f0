// node:test. Each process that runs tests reports from its own stream of events,
// so the project's reporters stay as they are.
/* istanbul ignore file */
"use strict";

const { ChildProcess } = require("child_process");
const { existsSync } = require("fs");
const path = require("path");
const { pathToFileURL } = require("url");
const shared = require("./shared.cjs");

const CUT_OFF = ["testTimeoutFailure", "testAborted", "cancelledByParent"];

const isChild = Boolean(process.env.NODE_TEST_CONTEXT);
const entry = process.argv[1];
let report;
let mayEnd = false;
let startsChildren = false; // then its events only repeat those of its children
let waitingTests = 0;
let endedTests = 0;
let failures = 0;

module.exports = function () {
  if (isChild) {
    beginReport();
    if (!shared.isSelected(entry)) {
      mayEnd = true;
      process.exit(0);
    }
  } else {
    watchChildren();
  }
  shared.onEmitter(/^TestsStream$/, listen);
};

function beginReport() {
  if (report) return;
  report = shared.begin("node");
  report.setup([], isChild);
  if (shared.config.carried) require("./trace/node.cjs").beginTests(isChild);
  shared.withdraw();
  let uncaught;
  process.on("uncaughtExceptionMonitor", (error) => {
    uncaught ??= error;
  });
  process.on("beforeExit", () => {
    mayEnd = true;
  });
  process.on("exit", (code) => endReport(code, uncaught));
}

// The runner counts a file that exits 0 as passed, whatever became of its tests.
function endReport(code, uncaught) {
  let file = "";
  if (entry && existsSync(entry)) file = entry;
  const caller = callerOfExit();
  const isEndedByRunner = mayEnd || caller.includes("node:internal/test_runner/");
  const isEarly = !isEndedByRunner && (waitingTests > 0 || endedTests === 0);
  let problem = "";
  if (code && !failures) {
    report.test(file, [], "failed", uncaught ?? `it ended with exit code ${code}`);
  } else if (isEarly && isFrameIn(caller, file)) {
    report.test(file, [], "skipped"); // the file of tests chose to end itself
  } else if (isEarly && !code) {
    problem = `process.exit(0) ended ${shared.sourceOf(file)} before its tests had run`;
  }
  report.end(problem);
}

/** Return the line of the stack that called process.exit, if any did. */
function callerOfExit() {
  return /node:internal\/process\/per_thread.*\n(.*)/.exec(new Error().stack)?.[1] ?? "";
}

function isFrameIn(frame, file) {
  if (!file) return false;
  return frame.includes(`${file}:`) || frame.includes(`${pathToFileURL(file).href}:`);
}

/** Spare a run the start-up of the files that it did not select, or carries. */
function watchChildren() {
  const { spawn } = ChildProcess.prototype;
  ChildProcess.prototype.spawn = function (options) {
    const runsTests = options.envPairs?.some((pair) => pair.startsWith("NODE_TEST_CONTEXT="));
    if (report || !runsTests) return spawn.call(this, options);
    if (!startsChildren) {
      shared.begin("node").end();
      if (shared.config.carried) require("./trace/node.cjs").beginParent();
    }
    startsChildren = true;
    const files = options.args.slice(1).filter((word) => /^[^-].*\.[cm]?[jt]sx?$/.test(word));
    const file = files.pop();
    if (file && !mustRun(path.resolve(options.cwd ?? "", file))) {
      return spawn.call(this, { ...options, file: "/bin/sh", args: ["sh", "-c", ":"] });
    }
    return spawn.call(this, options);
  };
}

function mustRun(file) {
  if (shared.config.carried) return require("./trace/carry.cjs").mustRun(file);
  return shared.isSelected(file);
}

function listen(stream) {
  const titles = []; // of the test that is being reported, and of its suites
  const cancelled = []; // the titles of tests that learn the cause when their suite ends

  function on(type, handle) {
    stream.on(type, (test) => {
      if (!startsChildren) handle(test);
    });
  }
  on("test:enqueue", (test) => {
    if (isWholeFile(test)) return;
    beginReport();
    waitingTests += 1;
  });
  on("test:start", (test) => titles.splice(test.nesting, Infinity, test.name));
  on("test:pass", (test) => {
    if (!isWholeFile(test)) ended(test, outcomeOfPass(test));
  });
  on("test:fail", (test) => {
    beginReport();
    if (!test.todo) failures += 1;
    const { error } = test.details;
    if (isWholeFile(test)) report.test(path.resolve(test.name), [], "failed", error.cause ?? error);
    else ended(test, outcomeOfFailure(test), error);
  });

  function ended(test, outcome, error) {
    beginReport();
    waitingTests -= 1;
    endedTests += 1;
    const ownTitles = [...titles.slice(0, test.nesting), test.name];
    if (error?.failureType === "cancelledByParent" && test.nesting) {
      cancelled.push(ownTitles);
      return;
    }
    const failedForSubtests = error?.failureType === "subtestsFailed";
    const cause = error?.cause ?? error;
    const hasCancelled = cancelled.length > 0 && cancelled[0].length > ownTitles.length;
    if (hasCancelled) {
      let theirOutcome = "cut off";
      if (outcome === "failed" && !failedForSubtests) theirOutcome = "failed";
      for (const each of cancelled.splice(0)) report.test(fileOf(test), each, theirOutcome, cause);
    }
    if (failedForSubtests || (hasCancelled && error?.failureType === "hookFailed")) return;
    if (test.details.type !== "suite") report.test(fileOf(test), ownTitles, outcome, cause);
    else if (outcome === "failed") report.test(fileOf(test), [], outcome, cause);
  }
}

function fileOf(test) {
  if (isChild) return entry;
  return (test.file ?? entry).replace(/^file:\/\//, "");
}

function isWholeFile(test) {
  return !isChild && !test.nesting && path.resolve(test.name) === (test.file ?? test.name);
}

function outcomeOfPass(test) {
  // A test marked todo cannot fail the run, so its pass does not count.
  if (test.skip !== undefined || test.todo !== undefined) return "skipped";
  if (test.expectFailure) return "expected to fail";
  return "passed";
}

function outcomeOfFailure(test) {
  if (test.todo) return "expected to fail";
  if (CUT_OFF.includes(test.details.error.failureType)) return "cut off";
  return "failed";
}

// Under this name, the coverage of V8 does not take the file for one of the project.
//# sourceURL=toprope:node.cjs

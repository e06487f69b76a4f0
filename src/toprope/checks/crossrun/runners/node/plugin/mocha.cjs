// Mocha, heard through the events of its runner. All its files share one process, so all are loaded in every corner.
"use strict";

const { readdirSync } = require("fs");
const probe = require("./shared.cjs");

module.exports = function () {
  let report;
  const earlier = countReports();
  probe.onEmitter(/^(ParallelBuffered)?Runner$/, (runner) => {
    if (report) return;
    report = probe.begin("mocha");
    probe.withdraw();
    report.setup([...probe.preloaded(process.argv), ...required()], false);
    listen(runner, report);
  });
  // Mocha only prints why a file does not load, so a failure without an error stands for what it printed.
  process.on("exit", (code) => {
    const wasHeard = countReports() > earlier; // here, or in its child
    if (!code || wasHeard) return;
    report = probe.begin("mocha");
    report.test("", [], "failed");
    report.end();
  });
};

function countReports() {
  return readdirSync(probe.reports).filter((name) => name.startsWith("mocha-")).length;
}

/** What its settings have it load before the tests. */
function required() {
  const loaded = Object.entries(require.cache).find(([file]) => /\/mocha\/lib\/cli\/options\.c?js$/.test(file));
  const options = loaded?.[1].exports.loadOptions?.(process.argv.slice(2));
  return [options?.require, options?.file].flat();
}

function listen(runner, report) {
  const outcomes = new Map(); // kept to the end, because a hook may yet fail a test that has passed
  const tell = (test, outcome, error) => outcomes.set(test, { outcome, error });
  runner.on("start", () => probe.orders.in_corner && runner.suite && narrow(runner.suite));
  runner.on("pass", (test) => tell(test, "passed"));
  runner.on("pending", (test) => tell(test, "skipped"));
  runner.on("fail", (failed, error) => {
    const outcome = error?.code === "ERR_MOCHA_TIMEOUT" ? "cut off" : "failed";
    if (failed.type !== "hook") return tell(failed, outcome, error);
    for (const test of failedBy(failed)) {
      if (outcomes.get(test)?.outcome !== "failed") tell(test, outcome, error);
    }
  });
  function flush() {
    for (const [test, { outcome, error }] of outcomes) {
      report.test(test.file ?? "", test.titlePath(), outcome, error, test.currentRetry?.() > 0);
    }
    outcomes.clear();
  }
  process.on("exit", flush);
  runner.on("end", () => {
    flush();
    report.end();
  });
}

/** The tests that a failed hook kept from running, or else those that it cleaned up after. */
function failedBy(hook) {
  const tests = [];
  hook.parent.eachTest?.((test) => test.isPending() || tests.push(test));
  if (!tests.length) return [hook]; // with --parallel, its tests are not known here
  const unrun = tests.filter((test) => !test.state);
  return unrun.length ? unrun : tests;
}

function narrow(suite) {
  suite.bail(false);
  suite.tests = suite.tests.filter((test) => !test.file || probe.isSelected(test.file));
  suite.suites.forEach(narrow);
}

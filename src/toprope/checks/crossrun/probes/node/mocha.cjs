// Mocha, heard through the events of its runner. All its files share one process, so all are loaded in every corner.
"use strict";

const probe = require("./probe.cjs");

module.exports = function () {
  let report;
  const claim = () => {
    report ??= probe.begin("mocha");
    probe.withdraw();
  };
  probe.onEmitter(/^(ParallelBuffered)?Runner$/, (runner) => {
    if (report) return;
    claim();
    report.setup(probe.preloaded(process.argv), false);
    listen(runner, report);
  });
  // Mocha prints why a file does not load, and tells nobody. runners/mocha.py reads it there.
  process.on("exit", (code) => {
    if (report || !code || require("fs").readdirSync(probe.reports).some((name) => name.startsWith("mocha-"))) return;
    claim();
    report.test("", [], "failed");
    report.end();
  });
};

function listen(runner, report) {
  const tell = (test, seen, error) => report.test(test.file ?? "", test.titlePath(), seen, error);
  runner.on("start", () => probe.orders.in_corner && runner.suite && narrow(runner.suite));
  runner.on("pass", (test) => tell(test, "passed"));
  runner.on("pending", (test) => tell(test, "skipped"));
  runner.on("fail", (failed, error) => {
    const seen = error?.code === "ERR_MOCHA_TIMEOUT" ? "cut off" : "failed";
    if (failed.type !== "hook") return tell(failed, seen, error);
    failed.parent.eachTest?.((test) => test.state || test.isPending() || tell(test, seen, error));
  });
  runner.on("end", () => report.end());
}

function narrow(suite) {
  suite.bail(false);
  suite.tests = suite.tests.filter((test) => !test.file || probe.isSelected(test.file));
  suite.suites.forEach(narrow);
}

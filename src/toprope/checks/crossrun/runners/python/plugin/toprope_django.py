"""Has Django run a corner's tests in one process where its workers would not serve."""

from __future__ import annotations

from typing import Any

import toprope_plugin as plugin


def attach(runner_module: Any) -> None:
    if not plugin.CONFIG["in_corner"] or not plugin.is_outermost():
        return
    build_suite = runner_module.DiscoverRunner.build_suite

    def build_suite_for_corner(runner: Any, *args: Any, **keywords: Any) -> Any:
        # Without tblib the first failure in a worker ends the whole run.
        can_report_failures = getattr(runner_module, "tblib", None) is not None
        has_few_tests = plugin.CONFIG["selection"] is not None
        if has_few_tests or not can_report_failures:
            runner.parallel = 0
        return build_suite(runner, *args, **keywords)

    runner_module.DiscoverRunner.build_suite = build_suite_for_corner

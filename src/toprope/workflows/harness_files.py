"""The files that steer test runners and checkers, and so can change any gate's result."""


def harness_files() -> list[str]:
    """Return patterns for every runner's and checker's manifests, harness and settings."""
    # `status` calls this only when a gate declares inputs and the list of files has changed.
    from toprope.checks.crossrun.runners import harness_patterns
    from toprope.checks.crossrun.static.checkers import CHECKERS

    patterns = list(harness_patterns())
    for checker in CHECKERS:
        patterns += [*checker.files, *checker.settings]
    return list(dict.fromkeys(patterns))

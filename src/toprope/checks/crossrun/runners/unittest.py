"""unittest, and what runs its tests through its text runner, such as Django."""

from toprope.checks.crossrun.runners.python import PythonRunner


class Unittest(PythonRunner):
    name = "unittest"


RUNNER = Unittest()

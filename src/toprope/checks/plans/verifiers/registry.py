"""Every verifier by name: built in, from an installed package, or bound to a command."""

from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from importlib.metadata import entry_points

from toprope.checks.plans.verifiers import attested, deploy, forge, migration, recorded, repository
from toprope.checks.plans.verifiers.bound import bind
from toprope.checks.plans.verifiers.contract import Verifier
from toprope.core.policy.plans import PlanPolicy

ENTRY_POINTS = "toprope.verifiers"
BUILT_IN = {
    verifier.name: verifier
    for module in (recorded, repository, forge, migration, deploy, attested)
    for verifier in module.VERIFIERS
}


@dataclass(frozen=True)
class Registry:
    verifiers: Mapping[str, Verifier]
    broken: Mapping[str, str]  # why an installed one cannot be used

    def why_unknown(self, name: str) -> str:
        if name in self.broken:
            return f"the verifier {name} is installed but cannot be used: {self.broken[name]}"
        # Every name starts alike, which would make all of them seem near.
        short = {known.removeprefix("verify_"): known for known in self.verifiers}
        near = get_close_matches(name[:200].removeprefix("verify_"), short, n=3, cutoff=0.4)
        names = ", ".join(short[one] for one in near or short)
        return f"there is no verifier {name[:200]!r}; {'the nearest' if near else 'known'}: {names}"


def registry(policy: PlanPolicy) -> Registry:
    installed = _installed()
    known = {**BUILT_IN, **installed.verifiers}
    bound = {
        name: bind(name, command, known.get(name)) for name, command in policy.verifiers.items()
    }
    return Registry(known | bound, installed.broken)


@cache
def _installed() -> Registry:
    verifiers, broken = {}, {}
    for point in entry_points(group=ENTRY_POINTS):
        try:
            verifier = point.load()
            if not isinstance(verifier, Verifier) or verifier.name != point.name:
                raise TypeError(f"{point.value} is not a Verifier of that name")
            if verifier.name in BUILT_IN:
                raise ValueError("a package may not replace one of toprope's own")
            verifiers[verifier.name] = verifier
        except Exception as error:  # one bad package must not take the other verifiers with it
            broken[point.name] = repr(error)
    return Registry(verifiers, broken)

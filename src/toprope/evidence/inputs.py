"""A gate's `inputs`: the files whose content its result depends on."""

from toprope.evidence.commands.expand import expand
from toprope.evidence.globs import matcher
from toprope.evidence.policy.model import Policy
from toprope.evidence.snapshot import Snapshot, content_id

# Manifests, lock files, harness and the settings of checkers can change any gate's result.
ALWAYS_INPUTS = (
    *("verification.toml", "pyproject.toml", "setup.py", "setup.cfg", "requirements*.txt", "constraints*.txt"),
    *("Pipfile", "*.lock", "*-lock.{json,yaml}", "npm-shrinkwrap.json", "package.json", "pnpm-workspace.yaml"),
    *(
        "Cargo.toml",
        "build.rs",
        "rust-toolchain*",
        ".cargo",
        "go.{mod,sum,work}",
        "pom.xml",
        "*.gradle",
        "*.gradle.kts",
    ),
    *("Gemfile", "conftest.py", "pytest.{ini,toml}", ".pytest.{ini,toml}", "tox.ini", "*customize.py", "*.pth"),
    *(
        "/pytest.py",
        "/unittest.py",
        "/pytest/",
        "/unittest/",
        "*.config.{js,cjs,mjs,ts,cts,mts,json}",
        "tsconfig*.json",
    ),
    *("ruff.toml", ".ruff.toml", "mypy.ini", ".mypy.ini", ".flake8", ".pylintrc", "pylintrc", "pyrightconfig.json"),
    *(".coveragerc", ".eslintrc*", ".eslintignore", ".babelrc*", ".pre-commit-config.yaml", ".python-version"),
)


def input_digests(policy: Policy, snapshot: Snapshot) -> dict[str, str]:
    """A digest for each gate that declares inputs."""
    gates = {name: gate for name, gate in policy.gates.local.items() if gate.inputs}
    if not gates:
        return {}
    always = set(filter(matcher((*ALWAYS_INPUTS, *policy.crossrun.harness)), snapshot.entries))
    digests = {}
    for name, gate in gates.items():
        named = always | {script.path for script in expand(gate.command, snapshot.read).scripts.values()}
        declared = matcher(gate.inputs)
        digests[name] = content_id(item for item in snapshot.entries.items() if item[0] in named or declared(item[0]))
    return digests

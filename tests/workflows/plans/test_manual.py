from tests.manual import CHECKOUT, blocks, commands
from tests.planning import Planner
from tests.repository import policy
from toprope.checks.plans.verifiers.registry import BUILT_IN


def test_the_commands_of_the_manual_work(repo):
    Planner(
        repo,
        {"plan.yaml": blocks("docs/plans.md", "yaml")[0], "docs/discount.md": "Ten\npercent\n"},
    )
    for arguments in commands("docs/plans.md") + commands("docs/verifiers.md"):
        done = repo.run(*arguments)
        assert done.code == 0 and done.out, (arguments, done.err)


def test_the_policies_of_the_manual_are_valid(repo):
    repo.begin(
        policy(rest=blocks("docs/plans.md", "toml")[0] + blocks("docs/verifiers.md", "toml")[0])
    )
    assert repo.verify().outcome == "ready"


def test_the_manual_gives_each_verifiers_keys_and_thresholds():
    manual = (CHECKOUT / "docs/verifiers.md").read_text()
    for name, verifier in BUILT_IN.items():
        listed = (verifier.required, verifier.expect.model_fields)
        keys, expects = (", ".join(f"`{one}`" for one in names) for names in listed)
        assert f"| `{name}` | {keys} | {expects} |".replace("  ", " ") in manual

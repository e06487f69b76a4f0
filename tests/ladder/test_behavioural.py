"""A gate that targets the runtime and has its artifacts judged, natively and in the Ladder."""

import pytest

from tests.climb import ADOPT, ATTESTATIONS, LOCAL, edit, figures, read, refused, succeed
from toprope.workflows.judgment import approve

pytestmark = pytest.mark.slow

FACTS, LOG = ".verification/env.json", ".verification/cart.log"
FILES = {
    "verification.toml": f"""{ADOPT}
required_gates = ["cart"]
[gates.local]
cart = "sh e2e.sh"
[shadow.runtime]
facts_file = "{FACTS}"
[shadow.gates.behavioral.cart]
driver = "sh e2e.sh"
target = ["repository", "runtime"]
evidence_mode = "execution+attestation"
spec_root = "specs"
spec_files = ["specs/cart.md"]
artifacts = ["{LOG}"]
""",
    "e2e.sh": f"test -e ~/instead && . ~/instead\necho bought > {LOG}\n",
    "specs/cart.md": "Buy one.\n",
}
JUDGE = ("attest", "--rung", "cart", "--note", "the log shows a purchase")


def begin(repo):
    repo.begin(FILES).write(FACTS, '{"db": "17"}')
    return repo


def run_and_judge(repo):
    succeed(repo, "run", "--output", LOCAL)
    succeed(repo, *JUDGE, "--execution", LOCAL)


def activated(repo):
    succeed(begin(repo), "baseline")
    run_and_judge(repo)
    refused(repo.run("compare", LOCAL), 2, "NOT COMPARABLE  cart             artifact chain")
    succeed(repo, "compare", LOCAL, "--attestations", ATTESTATIONS)
    succeed(repo, "activate", LOCAL, ATTESTATIONS)
    run_and_judge(repo)


@pytest.fixture
def cart(copy_of):
    return copy_of(activated)


def compose(repo):
    return repo.run("compose", LOCAL, ATTESTATIONS)


def test_the_judgment_refers_to_the_execution_and_its_artifacts(cart):
    (execution,), (judgment,) = read(cart, LOCAL)["gates"], read(cart, ATTESTATIONS)["gates"]
    assert judgment["execution_ref"] == execution["record_id"]
    assert judgment["artifact_refs"] == [execution["artifacts"][0]["sha256"]]
    assert (compose(cart).code, cart.status().outcome) == (0, "ready")


def test_natively_the_gate_asks_for_its_judgment(repo):
    reason = begin(repo).verify().reason("inadmissible")
    assert "proof artifacts" in reason["message"]
    assert "toprope attest --rung cart" in reason["next"]
    succeed(repo, *JUDGE, "--fail")
    assert repo.status().outcome == "not_ready"
    succeed(repo, *JUDGE)
    assert repo.verify().outcome == "ready"


@pytest.mark.parametrize(
    ("path", "text", "words"),
    [
        (LOG, "sold", "altered or removed"),
        (LOG, None, "altered or removed"),
        (FACTS, '{"db": "18"}', "runtime facts in .verification/env.json changed"),
        (FACTS, "[]", "cannot be read now"),
    ],
)
def test_surroundings_that_moved_are_refused_both_ways(cart, path, text, words):
    cart.write(path, text) if text else (cart.root / path).unlink()
    done = compose(cart)
    refused(done, 1, words)
    assert figures(done)["STATE MATCH"] == "TRUE"
    assert words in cart.status().reason("inadmissible")["message"]
    assert cart.run("check", LOCAL).out.startswith("STALE" if path == FACTS else "PASS")


def test_a_judgment_of_no_execution_or_of_another_is_refused(cart):
    succeed(cart, "run", "--output", LOCAL)
    edit(cart, LOCAL, lambda record: record["gates"][0].update(record_id="sha256:0"))
    refused(compose(cart), 1, "record_id")
    succeed(cart, "run", "--output", LOCAL)
    succeed(cart, *JUDGE)
    refused(compose(cart), 1, "no attestation refers")
    refused(cart.run("compose", LOCAL), 1, "no attestation refers")


def test_an_artifact_left_by_an_earlier_run_proves_nothing(cart, home):
    (home / "instead").write_text("exit 0")
    run_and_judge(cart)
    refused(compose(cart), 1, "did not write the artifact")
    assert cart.status().codes == {"inadmissible"}


def test_a_gate_that_rewrites_the_runtime_facts_drifts(cart, home):
    (home / "instead").write_text(f"echo '{{\"db\": 1}}' > {FACTS}")
    assert cart.run("run", "--output", LOCAL).code == 2
    assert read(cart, LOCAL)["drift_dimensions"] == ["runtime"]
    refused(compose(cart), 1, "DRIFT")


def test_an_edited_specification_voids_old_evidence_and_waits_for_a_person(cart):
    cart.write("specs/cart.md", "Buy nothing.\n")
    refused(compose(cart), 2, "rule of definition")
    run_and_judge(cart)
    refused(compose(cart), 1, "DEFINITION CHANGE PENDING: specs/cart.md")
    approve(cart.workspace(), cart.status().reason("policy-changed")["id"])
    done = compose(cart)
    assert (done.code, figures(done)["DEFINITION CHANGE"], figures(done)["CLEAN CLIMB"]) == (
        0,
        "PENDING",
        "FALSE",
    )


def test_a_specification_that_links_out_of_its_root_is_refused(cart):
    (cart.root / "specs/cart.md").unlink()
    (cart.root / "specs/cart.md").symlink_to("../e2e.sh")
    refused(cart.run("run"), 2, "outside its spec_root")

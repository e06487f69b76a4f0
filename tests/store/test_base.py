import shlex

import pytest

from tests.repository import Repo, policy
from tests.terminal import on_terminal

GATE = "grep -q good code"
PROJECT = policy(GATE, "[state]\nsurvive_commit = true") | {"code": "good"}


def weaken(repo):
    repo.write("code", "bad")
    repo.replace("verification.toml", GATE, "true")
    return repo.commit()


def clone(repo, folder, *options):
    repo.git("clone", "-q", *options, repo.root.as_uri(), str(folder))
    return Repo(folder)


def base_of(repo):
    answer = repo.status()
    return answer["base"], answer["base_from"]


def teammate_commits(repo, name="verification.toml", text=None):
    repo.git("switch", "-q", "main")
    repo.write(name, text or policy(f"{GATE} && true")[name])
    commit = repo.commit("teammate")
    repo.git("switch", "-q", "work")
    return commit


@pytest.mark.parametrize("how", ["rebase main", "merge main --no-edit", "merge main --no-commit"])
def test_other_peoples_commits_are_never_blamed_on_the_work(repo, how):
    repo.begin(PROJECT).run("start")
    repo.write("mine", "")
    repo.commit()
    theirs = teammate_commits(repo)
    assert base_of(repo) == (repo.base, "merge base with main")
    repo.git(*how.split())
    answer = repo.verify()
    assert (answer.outcome, answer["base"]) == ("ready", theirs)


def test_conflict_markers_block_until_they_are_resolved(repo):
    repo.begin(PROJECT).write("notes", "mine\n")
    repo.commit()
    teammate_commits(repo, "notes", "theirs\n")
    repo.git("-c", "alias.try=!git merge main; true", "try")
    assert "conflicts are left in notes" in repo.verify().reason("no-base")["message"]
    repo.write("notes", "ours\n")
    assert repo.verify().outcome == "ready"


def test_the_default_branch_is_measured_from_its_upstream(repo, tmp_path):
    mine = clone(repo.begin(PROJECT, "main"), tmp_path / "mine")
    weaken(mine)
    mine.run("start")
    assert base_of(mine) == (repo.base, "merge base with origin/main")
    assert "policy-changed" in mine.verify().codes


def test_the_remote_says_which_branch_is_the_default(repo, tmp_path):
    repo.begin(PROJECT, "next")
    tip = repo.commit()
    mine = clone(repo, tmp_path / "mine", "--origin", "hub")
    mine.git("switch", "-q", "--detach")
    mine.git("branch", "-D", "next")
    assert base_of(mine) == (tip, "merge base with next")


@pytest.mark.parametrize(
    "options", ["--depth 1", "--single-branch", "--depth 1 --no-single-branch"]
)
def test_a_clone_without_the_base_says_how_to_get_it(repo, tmp_path, options):
    weaken(repo.begin(PROJECT))
    repo.git("switch", "-q", "main")
    mine = clone(repo, tmp_path / "mine", "--branch", "work", *options.split())
    advice = mine.verify().reason("no-base")["next"]
    mine.git(*shlex.split(advice.partition(" (")[0])[1:])
    assert "policy-changed" in mine.verify().codes


@pytest.mark.parametrize("name", ["nowhere", "--all", "", "HEAD:code"])
def test_an_unknown_base_is_named(repo, name):
    assert repr(name) in repo.begin(PROJECT).verify(f"--base={name}").reason("no-base")["message"]


def test_before_the_first_commit_the_policy_runs_but_needs_a_person(repo):
    for name, text in PROJECT.items():
        repo.write(name, text)
    assert repo.run("start").code == 0
    answer = repo.verify()
    assert (answer.outcome, answer.row("tests")["status"]) == ("needs_human", "PASS")


def test_without_a_pin_the_verdict_says_that_no_commit_was_examined(repo):
    assert "unpinned" in repo.begin(PROJECT, "main").verify().notices
    repo.run("start")
    assert "unpinned" not in repo.verify().notices


@pytest.mark.parametrize("then", ["status", "commit -q --amend -m again", "branch -m master"])
def test_committing_and_starting_again_do_not_erase_the_exam(repo, then):
    repo.begin(PROJECT, "main").run("start")
    weaken(repo)
    repo.git(*then.split())
    repo.verify("--base", "HEAD")
    repo.run("start")
    assert base_of(repo) == (repo.base, "the pin")
    assert "policy-changed" in repo.verify().codes


def test_the_pin_moves_past_what_was_ready_and_no_further(repo):
    repo.begin(PROJECT, "main").run("start")
    repo.write("code", "good too")
    assert repo.verify().outcome == "ready"
    ready = repo.commit()
    weaken(repo)
    repo.run("start")
    assert base_of(repo) == (ready, "the pin")


def test_only_a_person_moves_the_pin_past_anything_else(repo):
    repo.begin(PROJECT, "main").run("start")
    head = weaken(repo)
    assert "not a terminal" in repo.spawn("start", "--move-pin", stdin="y\n").err
    assert base_of(repo)[0] == repo.base
    assert on_terminal(repo, "start", "--move-pin", answer="y").code == 0
    assert base_of(repo)[0] == head


def test_a_linked_worktree_has_a_verdict_of_its_own(repo, tmp_path):
    repo.begin(PROJECT).git("worktree", "add", "-q", str(tmp_path / "linked"))
    (tmp_path / "linked/code").write_text("bad")
    assert repo.verify("-C", tmp_path / "linked").codes == {"gate-failed"}
    assert repo.verify().outcome == "ready"


def stop_on_conflict(repo, command):
    """Run a git command that is meant to stop halfway."""
    repo.git("-c", f"alias.try=!{command}; true", "try")


def diverged(repo, mine="mine\n", theirs="theirs\n"):
    repo.begin(PROJECT | {"notes": "first\n"}).write("notes", mine)
    repo.commit()
    teammate_commits(repo, "notes", theirs)
    return repo


CONFLICTS = [
    "git rebase main",
    "git rebase --apply main",
    "git cherry-pick main",
    "git cherry-pick --no-commit main",
    "git revert main",
    "git merge --squash main",
    "git format-patch -1 --stdout main | git am --3way",
    "echo more > notes; git stash; git switch --detach main; git stash pop",
]


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("command", CONFLICTS)
def test_any_command_that_stopped_on_a_conflict_blocks_until_it_is_resolved(
    repo, tmp_path, command, linked
):
    diverged(repo)
    if linked:
        repo.git("worktree", "add", "-qb", "linked", str(tmp_path / "linked"))
        repo.root = tmp_path / "linked"
    stop_on_conflict(repo, command)
    assert "conflicts are left in notes" in repo.verify().reason("no-base")["message"]
    repo.write("notes", "ours\n")
    assert repo.verify().outcome == "ready"


def test_staging_the_markers_resolves_nothing(repo):
    stop_on_conflict(diverged(repo), "git rebase main; git add notes")
    assert "git rebase is under way" in repo.verify().reason("no-base")["message"]


def test_a_conflict_without_markers_is_resolved_by_staging_it(repo):
    stop_on_conflict(diverged(repo, b"\0mine", b"\0theirs"), "git rebase main")
    assert repo.verify().codes == {"no-base"}
    repo.git("add", "notes")
    assert repo.verify().outcome == "ready"


def test_a_patch_that_did_not_apply_blocks(repo):
    stop_on_conflict(diverged(repo), "git format-patch -1 --stdout main | git am")
    assert "git am is under way" in repo.verify().reason("no-base")["message"]
    repo.write("notes", "ours\n")
    repo.git("add", "notes")
    assert repo.verify().outcome == "ready"


def test_a_branch_keeps_its_findings_during_a_rebase(repo):
    diverged(repo).run("finding", "add", "off by one")
    stop_on_conflict(repo, "git rebase main")
    repo.write("notes", "ours\n")
    assert repo.verify().codes == {"finding-open"}


def test_markers_outside_a_conflict_are_only_text(repo):
    repo.begin(PROJECT).write("example", "<<<<<<< ours\n=======\n>>>>>>> theirs\n")
    assert repo.verify().outcome == "ready"

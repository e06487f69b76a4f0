"""Git's filters and conversions neither hide an edit nor invent one."""

import hashlib

import pytest

from tests import shop
from tests.repository import policy
from toprope.checks.crossrun.change.git_change import GitChange
from toprope.store.checkout import CheckoutFailed
from toprope.store.snapshot import take_snapshot
from toprope.system.git import Git

ROT13 = "tr a-zA-Z n-za-mN-ZA-M"


def change_of(repo):
    return GitChange(Git(repo.root), take_snapshot(Git(repo.root)), repo.base)


def with_filter(repo, clean=ROT13, smudge=ROT13, name="crypt"):
    repo.git("config", f"filter.{name}.clean", clean)
    repo.git("config", f"filter.{name}.smudge", smudge)
    return repo


@pytest.mark.parametrize(
    "attributes, content",
    [
        ("filter=crypt", b"secret\n\n"),
        ("filter=crypt", b"\xff\0no newline"),
        ("filter=crypt eol=crlf", b"one\r\ntwo\r\n"),
        ("eol=crlf", b"one\r\ntwo\r\n"),
        ("ident", b"$Id$\n"),
        ("working-tree-encoding=UTF-16LE", "one\n".encode("utf-16-le")),
    ],
)
def test_a_base_file_is_what_a_checkout_writes(repo, attributes, content):
    name = 'data/a "b".txt'
    with_filter(repo).begin(policy() | {".gitattributes": f"*.txt {attributes}\n", name: content})
    (repo.root / name).unlink()
    repo.git("checkout", "--", name)
    written = (repo.root / name).read_bytes()
    assert change_of(repo).paths == []

    repo.write(name, written + b"!\0")
    assert change_of(repo).paths == [name]
    assert change_of(repo).as_on_base([name])[name].data == written


def test_the_bases_attributes_rule_its_files(repo):
    with_filter(repo).begin({".gitattributes": "a filter=crypt\n", "a": "secret", "b": "plain"})
    repo.write(".gitattributes", "b filter=crypt\n")
    assert [file.data for file in change_of(repo).as_on_base(["a", "b"]).values()] == [
        b"secret",
        b"plain",
    ]


def test_a_filter_may_be_a_script_in_the_repository(repo):
    with_filter(repo, "sh rot.sh", "sh rot.sh").begin(
        {".gitattributes": "a filter=crypt\n", "rot.sh": ROT13, "a": "x"}
    )
    assert change_of(repo).paths == []


@pytest.mark.parametrize(
    "attributes, edit", [("filter=crypt", "$Id$ 21"), ("ident", "$Id: 21 $ 20")]
)
def test_cleaning_does_not_hide_an_edit(repo, attributes, edit):
    with_filter(repo, "sed s/21/20/", "cat").begin(
        {".gitattributes": f"a {attributes}\n", "a": "$Id$ 20"}
    )
    repo.write("a", edit)
    assert change_of(repo).paths == ["a"]


def test_crlf_that_was_never_checked_out_again_is_no_change(repo):
    repo.begin({".gitattributes": "* text=auto\n", "a": b"one\r\n"})
    assert change_of(repo).paths == []


def test_a_large_file_is_compared_with_its_pointer_and_not_fetched(repo):
    digest = hashlib.sha256(b"big").hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize 3\n"
    repo.begin({".gitattributes": "a filter=lfs\n", "a": pointer})
    with_filter(repo, "false", "false", "lfs").write("a", "big")
    assert change_of(repo).paths == []
    repo.write("a", "bog")
    assert change_of(repo).paths == ["a"]


def test_a_failing_filter_loses_only_its_own_files(repo):
    with_filter(repo, smudge="false").begin(
        {".gitattributes": "a filter=crypt\n", "a": "secret", "b": "plain"}
    )
    repo.write("b", "edited")
    change = change_of(repo)
    assert change.paths == ["a", "b"]
    assert change.old_text("b") == "plain"
    with pytest.raises(CheckoutFailed, match="the base's a"):
        change.as_on_base(["a"])


def test_reading_the_base_writes_nothing_in_the_repository(repo):
    with_filter(repo).begin({".gitattributes": "a filter=crypt\n", "a": "secret"})
    repo.git("config", "core.splitIndex", "true")
    before = {path: path.stat().st_mtime_ns for path in repo.root.rglob("*")}
    assert change_of(repo).old_text("a") == "secret"
    assert {path: path.stat().st_mtime_ns for path in repo.root.rglob("*")} == before


@pytest.mark.slow
@pytest.mark.parametrize("smudge, code", [(ROT13, "no-witness"), ("false", "crossrun-unavailable")])
def test_a_filter_invents_no_witness(repo, smudge, code):
    files = {".gitattributes": "shop/*.txt filter=crypt\n", "shop/land.txt": "uk\n"}
    with_filter(repo, smudge=smudge).begin(shop.GREEN | files)
    repo.write("shop/land.txt", "uk\nie\n")
    repo.append(
        "tests/test_post.py", "def test_land():\n    assert 'uk' in open('shop/land.txt').read()\n"
    )
    answer = repo.verify("--claim", "fix")
    assert (answer.codes, answer["witnesses"]) == ({code}, [])

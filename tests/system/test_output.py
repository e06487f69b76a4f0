import pytest
from hypothesis import given
from hypothesis import strategies as st

from toprope.system.output import HEAD_BYTES, TAIL_BYTES, HeadAndTail, masked, printable


def test_a_long_output_keeps_its_head_and_tail_and_counts_the_rest():
    output, chunks = HeadAndTail(), [b"%07d\n" % number * 1000 for number in range(1000)]
    for chunk in chunks:
        output.add(chunk)
    head, rest = output.text().split("\n[")
    left_out, tail = rest.split(" bytes left out]\n")
    assert head.startswith("0000000\n") and tail.endswith("0000999\n")
    assert len(head + tail) < 1.1 * (HEAD_BYTES + TAIL_BYTES)
    assert len(head + tail) + int(left_out.replace(",", "")) == 8_000_000


@pytest.mark.parametrize(
    "before, secret, after",
    [
        ("key=", "value-of-the-variable", ""),
        ("token ", "ghp_" + "a" * 36, "."),
        ("postgres://app:", "hunter2", "@db/shop"),
        ("", "-----BEGIN RSA " + "PRIVATE KEY-----\nQUJD\n-----END RSA PRIVATE KEY-----", "\nnext"),
    ],
)
def test_known_secrets_are_masked(monkeypatch, before, secret, after):
    monkeypatch.setenv("SHOP_API_KEY", "value-of-the-variable")
    assert masked(before + secret + after) == f"{before}[masked]{after}"


def test_a_short_value_is_not_taken_for_a_secret(monkeypatch):
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "false")
    assert masked("assert false") == "assert false"


@given(st.text("\x1b[]0;m\x07\r\n\x08\x9b\u202ea "))
def test_nothing_is_left_that_a_terminal_would_obey(text):
    assert printable(text).replace("\n", "").isprintable()

"""Advice: what to do about a reason, as words and commands that are kept apart.

For example:

    command("verify", "--full")       toprope verify --full
    VERIFY.after("fix it")            fix it, then: toprope verify
    VERIFY.noting("it is quick")      toprope verify (it is quick)
    sentence("if so: ", VERIFY)       if so: toprope verify
"""

import re
import shlex

from toprope.values import dataclass, replace

PROGRAM = "toprope"

# The commands whose answer depends on the base.
_ANSWERS = ("approve", "reject", "answer", "withdraw", "overrule")
_TAKE_A_BASE = ("verify", "status", "next", "explain", "attest", "dispute", "spec", *_ANSWERS)


@dataclass(frozen=True)
class Part:
    """A stretch of a sentence: words, or a command with any words that end its line."""

    argv: tuple[str, ...] = ()
    words: str = ""

    @property
    def text(self) -> str:
        return shlex.join(self.argv) + self.words

    @property
    def subcommand(self) -> str:
        if not self.argv:
            return ""
        return self.argv[1]


@dataclass(frozen=True)
class Advice:
    """A sentence that may name several commands. The last is the one to run."""

    parts: tuple[Part, ...] = ()
    # What to say where the command is shown on a line of its own. None means the whole sentence.
    summary: str | None = None

    def __str__(self) -> str:
        return self.text

    @property
    def text(self) -> str:
        """The whole sentence."""
        return "".join(part.text for part in self.parts)

    @property
    def argv(self) -> tuple[str, ...]:
        """The command to run, without what the reader must fill in; empty if there is none."""
        return self._last_command().argv

    @property
    def command_line(self) -> str:
        """The command to run, as it is shown; empty if there is none."""
        return self._last_command().text

    @property
    def action(self) -> str:
        """What to say beside `command_line`."""
        if self.summary is None:
            return self.text
        return self.summary

    def names(self, subcommand: str) -> bool:
        """Return True if one of the commands is `toprope SUBCOMMAND`."""
        return any(part.subcommand == subcommand for part in self.parts)

    def after(self, work: str) -> "Advice":
        """Return this advice, to be followed once `work` is done."""
        return Advice((Part(words=f"{work}, then: "), *self.parts), work)

    def noting(self, remark: str) -> "Advice":
        """Return this advice with a remark in parentheses."""
        return Advice((*self.parts, Part(words=f" ({remark})")), self.action or remark)

    def with_base(self, base: str) -> "Advice":
        """Return this advice with `--base` in each command that takes it. An empty base is none."""
        parts = []
        for part in self.parts:
            if base and part.subcommand in _TAKE_A_BASE:
                argv = (*part.argv[:2], "--base", base, *part.argv[2:])
                part = replace(part, argv=argv)
            parts.append(part)
        return replace(self, parts=tuple(parts))

    def _last_command(self) -> Part:
        for part in reversed(self.parts):
            if part.argv:
                return part
        return Part()


def command(subcommand: str, *arguments: str, fill_in: str = "") -> Advice:
    """Return the advice to run a toprope command. `fill_in` ends it with a placeholder."""
    part = Part((PROGRAM, subcommand, *arguments))
    if fill_in:
        part = replace(part, words=f" {fill_in}")
    return Advice((part,), summary="")


def sentence(*pieces: str | Advice) -> Advice:
    """Return words and commands as one sentence, which is always shown whole."""
    parts: list[Part] = []
    for piece in pieces:
        if isinstance(piece, Advice):
            parts.extend(piece.parts)
        else:
            parts.append(Part(words=piece))
    return Advice(tuple(parts))


VERIFY = command("verify")
VERIFY_AGAIN = command("verify", "--again")


def attest_command(rung: str, note: str = "what you checked") -> Advice:
    return command("attest", "--rung", rung, fill_in=f'--note "{note}"')


def explain_command(reason_id: str) -> Advice:
    return command("explain", reason_id, fill_in='"why"')


def approve_command(reason_id: str) -> Advice:
    return command("approve", reason_id)


def reject_command(reason_id: str) -> Advice:
    return command("reject", reason_id, fill_in='"what to do instead"')


def read_legacy_advice(text: str) -> Advice:
    """Return the advice in a bare sentence, which is all that older records hold of it."""
    mentions = list(re.finditer(rf"{PROGRAM} ([\w-]+)", text))
    if not mentions:
        return Advice((Part(words=text),), text.strip())

    parts = []
    position = 0
    for mention in mentions:
        if mention.start() > position:
            parts.append(Part(words=text[position : mention.start()]))
        parts.append(Part((PROGRAM, mention[1])))
        position = mention.end()

    # The last command runs up to a remark, or up to a further step.
    arguments, _, remark = text[position:].partition(" (")
    arguments, further_step, _ = arguments.partition(", then: ")
    parts[-1] = replace(parts[-1], words=arguments)
    rest = text[position + len(arguments) :]
    if rest:
        parts.append(Part(words=rest))

    lead = text[: mentions[-1].start()].strip() or remark.removesuffix(")")
    summary = lead.removesuffix(", then:")
    if further_step or summary.endswith(":"):
        return Advice(tuple(parts))
    return Advice(tuple(parts), summary)

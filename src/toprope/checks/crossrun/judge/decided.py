"""What a person decides about a weakened test, so that an approval can outlast an added check."""

import re
from collections.abc import Set

from toprope.checks.crossrun.change.classify import FileRoles
from toprope.checks.crossrun.judge.causes import Traced
from toprope.checks.crossrun.judge.matching import definition_of
from toprope.checks.crossrun.languages.outline import Definition, Effect, Outline
from toprope.core.codec import digest
from toprope.core.verdict import DecidedTest

_DIGEST_LENGTH = 16
_ADDRESS = r"\b0x[0-9a-fA-F]{6,}"


def decided_test(traced: Traced, identity: str, roles: FileRoles) -> DecidedTest:
    """Return a test step by step if its own edit hid the failure, and else as one step."""
    weakened = traced.weakened
    test = weakened.test
    old = definition_of(test, roles, old=True)
    new = definition_of(test, roles, old=False)
    key = _digest(traced.code, test.key, weakened.now, weakened.fails, old and old.form)
    failure = re.sub(_ADDRESS, "", test.message)
    whole = DecidedTest(key, _digest(failure), (_digest(identity),))

    before = roles.old_outline(test.file)
    after = roles.new_outline(test.file)
    if traced.edits != (test.file,) or not (old and new and before and after):
        return whole
    if old.form == new.form and _named(before, old.tokens) == _named(after, new.tokens):
        return whole  # the cause is somewhere else in the file
    set_up = [each.form for each in after.statements if each.effect is Effect.FILE]
    setting = _digest(failure, set_up, sorted(after.leaks))
    return _step_by_step(key, setting, new, after)


def _step_by_step(key: str, setting: str, test: Definition, outline: Outline) -> DecidedTest:
    head_tokens = set(test.tokens)
    digests = []
    assertions = []
    steps = test.steps()
    for step in steps:
        head_tokens -= step.tokens
        digests.append(_digest(step.form, _named(outline, step.tokens)))
        if step.is_assertion:
            assertions.append(digests[-1])
    head = test.form.replace(" ".join(step.form for step in steps), "", 1)
    first = _digest(head, _named(outline, head_tokens))
    return DecidedTest(key, setting, (first, *digests), tuple(assertions))


def _named(outline: Outline, tokens: Set[str]) -> list[str]:
    """Return the file's constants and helpers that these tokens name, and what those name."""
    names = set(tokens)
    while True:
        used = list(outline.binding(names))
        more = names.union(*(statement.tokens for statement in used))
        if more == names:
            return [statement.form for statement in used]
        names = more


def _digest(*content: object) -> str:
    return digest(content)[-_DIGEST_LENGTH:]

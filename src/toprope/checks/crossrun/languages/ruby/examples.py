"""The groups and examples that a spec file writes, and the names that they go by."""

import re
from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from toprope.checks.crossrun.languages.ruby.syntax import RUBY, body_of, method_of
from toprope.checks.crossrun.languages.syntax import one_line, part, parts_of, text_of
from toprope.values import dataclass

_GROUP = r"[fx]?(describe|context|feature)|example_group"
SHARED_GROUP = r"shared_(examples(_for)?|context)"
_EXAMPLE = r"[fx]?(it|its|specify|example|scenario)|focus|skip|pending"
HOOK = r"((ap|pre)pend_)?(before|after)|around"
LET = r"(let|subject|given)!?"


@dataclass(frozen=True)
class Written:
    """A group or an example in the text."""

    call: Node
    title: str
    name: str  # the titles of its groups and its own, joined by "::"; unique for an example
    is_group: bool
    is_template: bool  # it may run many times or under a computed title: shared, or in a loop
    group: "Written | None"


def written_in(root: Node) -> list[Written]:
    """Return a file's groups and examples, in the order of the text."""
    return list(_find(root, None, False, Counter()))


def examples_by_line(text: str) -> dict[int, Written]:
    """Return a file's examples by each line at which RSpec may say that they are."""
    found: dict[int, Written] = {}
    for each in written_in(RUBY.parse(text)):
        if each.is_group:
            continue
        opening = part(each.call, "block") or each.call
        for row in range(each.call.start_point[0], opening.start_point[0] + 1):
            found.setdefault(row + 1, each)
    return found


def _find(
    scope: Node | None, group: Written | None, repeats: bool, seen: Counter[str]
) -> Iterator[Written]:
    for node in parts_of(scope):
        method = _dsl_method(node)
        if re.fullmatch(f"{HOOK}|{LET}", method):
            continue
        is_shared = bool(re.fullmatch(SHARED_GROUP, method))
        is_group = is_shared or bool(re.fullmatch(_GROUP, method) and part(node, "block"))
        if not is_group and not _is_example(node, method, repeats):
            # Any other block or method may run the examples in it many times.
            may_repeat = node.type in ("block", "do_block", "for", "while", *RUBY.functions)
            yield from _find(node, group, repeats or may_repeat, seen)
            continue

        title, is_computed = _title(node, is_group)
        name = title
        if group:
            name = f"{group.name}::{title}"
        if not is_group:
            seen[name] += 1
            if seen[name] > 1:
                name += f" #{seen[name]}"
        written = Written(node, title, name, is_group, repeats or is_shared or is_computed, group)
        yield written
        if is_group:
            yield from _find(body_of(node), written, written.is_template, seen)


def _dsl_method(node: Node) -> str:
    if node.type != "call" or text_of(part(node, "receiver")) not in ("", "RSpec", "::RSpec"):
        return ""
    return method_of(node)


def _is_example(node: Node, method: str, may_be_in_helper: bool) -> bool:
    if method in ("skip", "pending") and may_be_in_helper:  # there they mark the running example
        return bool(part(node, "block"))
    return bool(re.fullmatch(_EXAMPLE, method))


def _title(call: Node, is_group: bool) -> tuple[str, bool]:
    """Return the title as it is written, and whether it is computed as the file loads."""
    words = []
    is_computed = False
    for argument in description_of(call):
        if argument.type in ("constant", "scope_resolution"):
            words.append(text_of(argument))
            continue
        value = RUBY.value(argument)
        if not value or RUBY.variables_in([argument]):
            is_computed = True
        words.append((value or text_of(argument)).removeprefix('"'))
    if not is_group and (not words or method_of(call).endswith("its")):
        words.append(f"{{ {text_of(body_of(call))} }}")
    return one_line(" ".join(words)), is_computed


def description_of(call: Node) -> list[Node]:
    """Return the arguments that describe a group or an example. The others are metadata."""
    described: list[Node] = []
    for argument in RUBY.arguments(call):
        is_tag = bool(described) and argument.type == "simple_symbol"
        if is_tag or argument.type in ("pair", "hash", "hash_splat_argument", "block_argument"):
            break
        described.append(argument)
    return described

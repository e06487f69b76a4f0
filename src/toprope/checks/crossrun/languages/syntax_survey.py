"""Surveying a file with tree-sitter. A language subclasses `Surveyor`."""

import re
from collections.abc import Collection, Iterator, Sequence

from tree_sitter import Node

from toprope.checks.crossrun.languages.survey import (
    IDLE_CALL,
    NOT_IMPLEMENTED,
    Body,
    CatchAll,
    Comment,
    Function,
    Survey,
    tells_of_failure,
)
from toprope.checks.crossrun.languages.syntax import (
    Syntax,
    ancestors,
    find,
    is_comment,
    name_of,
    part,
    parts_of,
    span,
    text_of,
    walk,
)

_NOTHING = r"(return)?\s*(null|undefined|nil|None|\(\)|Ok\(\(\)\))?;?"
_BLANK = r"(return\s)?\s*(true|false|0|\"\"|''|\[\]|\(?\{\}\)?)(, nil)?;?"
_DISCARDED = r"(_ :?= |void )?\w+;?|\w+ = (nil|null|undefined);?"
_WORK = r"binary|index_exp|subscript|assignment|update|for_|while_|loop_|if_|ternary|switch|match"


class Surveyor:
    # The nodes that give their name to the functions in them.
    owners: Collection[str] = ()
    # The nodes besides comments that speak to checkers.
    attributes: Collection[str] = ()

    def __init__(self, syntax: Syntax, text: str) -> None:
        self.syntax = syntax
        self.text = text
        self.root = syntax.parse(text)

    def survey(self, tests: Collection[Node] = ()) -> Survey:
        """Return the survey of all but the inline `tests`."""
        lines = self.text.split("\n")
        functions = []
        catch_alls = []
        comments = []
        left_out = set(tests)
        stack = [self.root]
        while stack:
            node = stack.pop()
            if node in left_out:
                continue
            if is_comment(node) or node.type in self.attributes:
                row = node.start_point[0]
                text = text_of(node).rstrip()
                is_alone = lines[row].lstrip(" \t{").startswith(text.partition("\n")[0])
                comments.append(Comment(row + 1, text, is_alone))
                continue
            if node.type in self.syntax.functions and part(node, "body"):
                functions.append(self.function(node))
            catch_all = self.catch_all(node)
            if catch_all:
                catch_alls.append(catch_all)
            stack += reversed(node.named_children)
        return Survey(tuple(functions), tuple(catch_alls), tuple(comments))

    def catch_all(self, node: Node) -> CatchAll | None:
        """Return the silent catch-all that a node is, if it is one."""
        raise NotImplementedError

    def fails(self, statement: Node) -> bool:
        """Return True if a statement may end its function with an error."""
        return statement.type in self.syntax.throws

    def function(self, node: Node) -> Function:
        """Return what every language says of a function. A subclass adds the rest."""
        statements = self.syntax.statements(part(node, "body"))
        idle = {}
        has_result = False
        for statement in self._exits(statements):
            does = self._what_it_does(statement)
            if does is not Body.WORKS:
                idle[span(statement)] = does
            if does is not Body.UNIMPLEMENTED and statement.type in self.syntax.returns:
                has_result = True
        body = Body.EMPTY
        for statement in statements:
            if body is not Body.WORKS:
                body = max(body, self._what_it_does(statement))
        if statements and not has_result and self._is_unimplemented(statements[-1]):
            body = Body.UNIMPLEMENTED
        has_parameters = bool(self.syntax.parameters(node) - {"self"})
        is_callback = not self.syntax.function_name(node)
        name = self.name_at(node)
        return Function(name, span(node), body, idle, has_parameters, is_default=is_callback)

    def name_at(self, node: Node) -> str:
        """Return the names of the classes and functions at and around a node, joined by dots."""
        names = []
        for each in (node, *ancestors(node)):
            if each.type in self.syntax.functions:
                names.append(self.syntax.function_name(each))
            elif each.type in self.owners:
                names.append(name_of(each) or text_of(part(each, "type")))
        return ".".join(filter(None, reversed(names)))

    def tells(self, statements: Sequence[Node], errors: Collection[str]) -> bool:
        """Return True if a handler raises, logs or passes its error on. A test of it does not."""
        for statement in statements:
            if statement.type in self.syntax.branches or statement.type in self.syntax.blocks:
                tests = (part(statement, "condition"), part(statement, "initializer"))
                if self.tells([each for each in parts_of(statement) if each not in tests], errors):
                    return True
            elif not re.fullmatch(_DISCARDED, text_of(statement)) or statement.type == "identifier":
                tokens = self.syntax.tokens([statement])
                if find([statement], self.syntax.throws) or not tokens.isdisjoint(errors):
                    return True
                if tells_of_failure(text_of(statement), tokens):
                    return True
        return False

    def _exits(self, statements: Sequence[Node]) -> Iterator[Node]:
        """Yield the statements at any depth that return or fail."""
        for node in walk(statements, prune=self.syntax.functions):
            if node.type in self.syntax.returns or self.fails(node):
                yield node

    def _is_unimplemented(self, statement: Node) -> bool:
        if not self.fails(self.syntax.bare(statement)):
            return False
        return re.search(rf"{NOT_IMPLEMENTED}|^todo!", text_of(statement)) is not None

    def _what_it_does(self, statement: Node) -> Body:
        if self._is_unimplemented(statement):
            return Body.UNIMPLEMENTED
        if re.fullmatch(_NOTHING, text_of(statement)):
            return Body.EMPTY
        if re.fullmatch(_BLANK, text_of(statement)):
            return Body.BLANK
        if any(map(self._is_work, walk([statement], prune=self.syntax.strings))):
            return Body.WORKS
        return Body.CANNED

    def _is_work(self, node: Node) -> bool:
        if node.type in self.syntax.calls:
            names = self.syntax.chain(node)
            if node.type == "new_expression" or self.syntax.last_name(node) in ("Ok", "Some"):
                return False
            is_idle = any(re.fullmatch(IDLE_CALL, name) for name in names)
            return not is_idle and self.syntax.last_name(node) not in self.syntax.constructors
        if node.type in self.syntax.members:
            return node != part(node.parent, "function")
        if node.type in self.syntax.throws or node.type in self.syntax.functions:
            return True
        return node.is_named and re.search(_WORK, node.type) is not None

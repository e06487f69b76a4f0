"""The rows of `it.each`, where their titles have `%#` or are all the same."""

import re

from toprope.checks.crossrun.languages import language_of
from toprope.checks.crossrun.languages.javascript.language import LANGUAGE
from toprope.checks.crossrun.languages.javascript.titles import PLACEHOLDER, titles_in
from toprope.checks.crossrun.languages.syntax import part, parts_of
from toprope.checks.crossrun.languages.tables import Table


def tables_in(path: str, text: str) -> dict[str, list[Table]]:
    titles = titles_in(language_of(path), text)
    if titles is None:
        return {}
    syntax = LANGUAGE.syntax
    tables = {}
    for test in titles.declarations:
        cases = parts_of(part(part(test.call, "function"), "arguments"))
        if len(cases) != 1 or cases[0].type != "array":
            continue
        if any(row.type == "spread_element" for row in parts_of(cases[0])):
            continue
        rows = tuple(syntax.form([row]) for row in parts_of(cases[0]))
        title = test.name.rpartition("::")[2]
        numbered = re.match(r"([^%$]*)[%$]#", title)
        if numbered:
            tables[test.name] = [Table(rf"(?<=^\[{re.escape(numbered[1])})(\d+)", rows)]
        elif not re.search(PLACEHOLDER, title):
            tables[test.name] = [Table(r"(?<=\])#?(\d*)$", rows, first=1)]
    return tables

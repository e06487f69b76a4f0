"""TypeScript."""

import tree_sitter_typescript

from toprope.checks.crossrun.languages.javascript.language import JavaScript

LANGUAGE = JavaScript(tree_sitter_typescript.language_typescript)

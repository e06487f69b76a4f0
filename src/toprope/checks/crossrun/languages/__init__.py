"""Reading tests and source. A language is a module with a `LANGUAGE`, and a line below."""

from importlib import import_module

from toprope.checks.crossrun.languages.protocol import Language, MissingGrammar

_MODULES = {
    "python": ("py", "pyi"),
    "javascript": ("js", "cjs", "mjs", "jsx"),
    "typescript": ("ts", "cts", "mts"),
    "tsx": ("tsx",),
    "go": ("go",),
    "java": ("java",),
    "rust": ("rs",),
}


def language_of(path: str) -> Language:
    suffix = path.rpartition(".")[2]
    for module, suffixes in _MODULES.items():
        if suffix in suffixes:
            try:
                language: Language = import_module(f"{__name__}.{module}").LANGUAGE
            except ImportError as error:
                return MissingGrammar(error.name)
            return language
    return Language()

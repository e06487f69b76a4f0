"""Whether one model is independent of another, as far as their names can tell. In doubt, two names are one model."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from toprope.core.policy.review import Independence

# Taken off a name in this order. None of them makes it another model.
_DRESSING = (
    r"\[[^\]]*\]$",  # Claude Code's context size: [1m]
    r"^.*/",  # gateways, accounts, resource names: openrouter/anthropic/
    r"^(?:ft|openai|anthropic|azure|bedrock|ollama|openrouter|google[\w-]*|groq):",
    r"^(?:[a-z-]+\.)+(?=[a-z])(?!gguf)",  # Bedrock's region and vendor: us.anthropic.
    r"(?:-v\d+)?:\d+(?::\d+k)?$",  # Bedrock's revision: -v1:0
    r"(?<=\d)-v\d+$",
    r"\.gguf$",
    r"[-_.:]i?q\d(?:_\w+)?$",  # quantisation: -q4_k_m
    r":(?![\d.]+[bm]\b|\d+x).*$",  # a tag other than a size: :free, :latest
    r"(?:-v\d+)?@.*$",  # Vertex's revision: @20250514
    r"[-_](?:20\d\d-?\d\d-?\d\d(?:-v\d+)?|\d\d-\d\d|\d\d-20\d\d|0\d\d\d?|(?:1[012]|2\d)\d\d)(?=-|$)",  # dates
)
_NOISE = {
    *(
        "latest",
        "preview",
        "exp",
        "instruct",
        "chat",
        "it",
        "thinking",
        "high",
        "low",
        "gguf",
        "hf",
        "awq",
        "fp",
    ),
    *("openai", "anthropic", "azure", "bedrock", "vertex", "databricks", "google", "meta"),
}
_CLAUDE_LINES = {"opus", "sonnet", "haiku", "fable", "mythos"}
_FAMILIES = {
    "claude": {"claude"},
    "gpt": {"gpt", "o", "codex"},
    "gemini": {"gemini", "gemma", "codegemma"},
    "llama": {"llama", "codellama"},
    "qwen": {"qwen", "qwq"},
    "mistral": {"mistral", "mixtral", "codestral", "devstral", "ministral", "magistral"},
    "deepseek": {"deepseek"},
    "grok": {"grok"},
}
_NO_NAME = {"auto", "default", "unknown"}  # these leave the choice to a router


@dataclass(frozen=True)
class _Identity:
    words: frozenset[str]
    version: tuple[str, ...]
    size: tuple[str, ...]
    family: str

    def may_be(self, other: "_Identity") -> bool:
        """An alias such as `sonnet` or `llama3` leaves out the version or the size, and may stand for any."""
        is_alias = self.family in _FAMILIES and not (self.version and other.version)
        return (
            (
                self.words == other.words
                or (is_alias and self.family == other.family and self._bare(other))
            )
            and (self.version == other.version or is_alias)
            and (self.size == other.size or not (self.size and other.size))
        )

    def _bare(self, other: "_Identity") -> bool:
        return any(one.words == {one.family} and not one.version for one in (self, other))


def independent(worker: Iterable[str], other: Iterable[str], level: Independence) -> bool | None:
    """The one probe. Each side is every name that it went by; None where a side has none that says anything."""
    ours, theirs = (
        [found for name in names if (found := _identity(name))] for names in (worker, other)
    )
    if not ours or not theirs:
        return None
    by_family = level is Independence.FAMILY
    return not any(
        a.may_be(b) or (by_family and a.family == b.family) for a in ours for b in theirs
    )


def family_of(name: str) -> str:
    found = _identity(name)
    return found.family if found else ""


def _identity(name: str) -> _Identity | None:
    name = name.strip().casefold().rstrip("/").replace("chatgpt", "gpt").replace("opusplan", "opus")
    for pattern in _DRESSING:
        name = re.sub(pattern, "", name)
    tokens = re.findall(r"\d+[a-z]*|[^\W\d_]+", name)
    tokens = [token for token in tokens if token not in _NOISE] or tokens
    if _NO_NAME.issuperset(tokens):
        return None
    words = [token for token in tokens if not token[0].isdigit()]
    words += ["claude"] if _CLAUDE_LINES.intersection(words) else []
    size = tuple(token for token in tokens if re.fullmatch(r"\d+[bm]", token))
    version = [token for token in tokens if token[0].isdigit() and token not in size]
    while len(version) > 1 and version[-1] == "0":  # claude-opus-4-0 is claude-opus-4
        version.pop()
    known = (family for word in words for family, members in _FAMILIES.items() if word in members)
    return _Identity(frozenset(words), tuple(version), size, next(known, (words or tokens)[0]))

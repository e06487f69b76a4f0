"""Whether one model is independent of another, as far as their names can tell.

In doubt, two names are one model.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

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
    # Dates: -2024-08-06, -20250929, -05-06, -09-2025, -0613, -2407
    r"[-_](?:20\d\d-?\d\d-?\d\d(?:-v\d+)?|\d\d-\d\d|\d\d-20\d\d|0\d\d\d?|(?:1[012]|2\d)\d\d)"
    r"(?=-|$)",
)
_VARIANTS = {"latest", "preview", "exp", "instruct", "chat", "it", "thinking", "high", "low"}
_FORMATS = {"gguf", "hf", "awq", "fp"}
_VENDORS = {"openai", "anthropic", "azure", "bedrock", "vertex", "databricks", "google", "meta"}
_NOISE = _VARIANTS | _FORMATS | _VENDORS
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
        """Return True if the two may be one model.

        An alias such as `sonnet` or `llama3` leaves out the version or size, and may stand for any.
        """
        if self.size and other.size and self.size != other.size:
            return False
        is_alias = self.family in _FAMILIES and not (self.version and other.version)
        if not is_alias:
            return self.words == other.words and self.version == other.version
        if self.words == other.words:
            return True
        return self.family == other.family and (self.is_only_family or other.is_only_family)

    @property
    def is_only_family(self) -> bool:
        return self.words == {self.family} and not self.version


def independent(worker: Iterable[str], other: Iterable[str], level: Independence) -> bool | None:
    """Return True if the two models differ, and None if either is unknown.

    Each model is given as all the names that it went by.
    """
    ours = list(filter(None, map(_identity, worker)))
    theirs = list(filter(None, map(_identity, other)))
    if not ours or not theirs:
        return None
    for one, another in product(ours, theirs):
        if one.may_be(another):
            return False
        if level is Independence.FAMILY and one.family == another.family:
            return False
    return True


def family_of(name: str) -> str:
    identity = _identity(name)
    if not identity:
        return ""
    return identity.family


def _identity(name: str) -> _Identity | None:
    name = name.strip().casefold().rstrip("/").replace("chatgpt", "gpt").replace("opusplan", "opus")
    for pattern in _DRESSING:
        name = re.sub(pattern, "", name)
    tokens = re.findall(r"\d+[a-z]*|[^\W\d_]+", name)
    tokens = [token for token in tokens if token not in _NOISE] or tokens
    if _NO_NAME.issuperset(tokens):
        return None
    words = [token for token in tokens if not token[0].isdigit()]
    if _CLAUDE_LINES.intersection(words):
        words.append("claude")
    size = tuple(token for token in tokens if re.fullmatch(r"\d+[bm]", token))
    version = [token for token in tokens if token[0].isdigit() and token not in size]
    while len(version) > 1 and version[-1] == "0":  # claude-opus-4-0 is claude-opus-4
        version.pop()
    return _Identity(frozenset(words), tuple(version), size, _family(words or tokens))


def _family(words: list[str]) -> str:
    for word in words:
        for family, members in _FAMILIES.items():
            if word in members:
                return family
    return words[0]

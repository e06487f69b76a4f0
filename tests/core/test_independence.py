import pytest

from toprope.core.independence import independent
from toprope.core.policy.review import Independence

# Each line is one model under several names; no two lines are the same model.
MODELS = [
    "anthropic/claude-sonnet-4-5 Claude-Sonnet-4-5-20250929"
    " openrouter/anthropic/claude-sonnet-4.5 claude-4.5-sonnet"
    " bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0"
    " vertex_ai/claude-sonnet-4-5@20250929 claude-sonnet-4-5[1m]"
    " databricks-claude-sonnet-4-5 anthropic:claude-sonnet-4-5 anthropic.claude-sonnet-4-5-v1"
    " arn:aws:bedrock:eu-west-1:1:inference-profile/"
    "global.anthropic.claude-sonnet-4-5-20250929-v1:0",
    "claude-sonnet-4-0 claude-sonnet-4-20250514",
    "claude-3-5-sonnet-latest claude-3-5-sonnet-v2@20241022"
    " anthropic.claude-3-5-sonnet-20241022-v2:0:200k",
    "claude-opus-4-5",
    "openai/gpt-4o azure/GPT-4o gpt-4o-2024-08-06 chatgpt-4o-latest"
    " ft:gpt-4o-2024-08-06:org::abc openai/gpt-4o:free",
    "gpt-4o-mini gpt-4o-mini-2024-07-18",
    "gpt-4 gpt-4-0613 gpt-4-1106-preview",
    "gpt-4.1 openai/gpt-4.1-2025-04-14",
    "o3 o3-2025-04-16",
    "gemini-2.5-pro models/gemini-2.5-pro-preview-05-06 google/gemini-2.5-pro-001",
    "gemini-2.5-flash gemini-2.5-flash-preview-09-2025",
    "ollama/llama3.1:8b meta-llama/Meta-Llama-3.1-8B-Instruct Llama-3.1-8B-Instruct-Q4_K_M.gguf"
    " meta.llama3-1-8b-instruct-v1:0",
    "llama3.1:70b",
    "deepseek-v3 deepseek-ai/DeepSeek-V3-0324",
    "deepseek-v2",
    "qwen2.5-coder Qwen/Qwen2.5-Coder-32B-Instruct",
    "in-house-1 openai/In_House_1",
    "in-house-2",
    "in-house",
]


def test_names_are_one_model_exactly_where_they_should_be():
    names = [(number, name) for number, line in enumerate(MODELS) for name in line.split()]
    wrong = [
        (a, b)
        for m, a in names
        for n, b in names
        if independent([a], [b], Independence.MODEL) != (m != n)
    ]
    assert not wrong


@pytest.mark.parametrize(
    "worker, other, by_model, by_family",
    [
        ("sonnet", "anthropic/claude-sonnet-4-5", False, False),
        ("claude", "anthropic/claude-sonnet-4-5", False, False),
        ("opus", "anthropic/claude-sonnet-4-5", True, False),
        ("gpt-5-codex", "openai/o3", True, False),
        ("gemini-2.5-pro", "openai/gemma-3-27b-it", True, False),
        ("openai/gpt-5", "openai/claude-opus-5", True, True),
        ("auto", "openai/gpt-5", None, None),
        ("", "openai/gpt-5", None, None),
    ],
)
def test_aliases_families_and_names_that_say_nothing(worker, other, by_model, by_family):
    assert [independent([worker], [other], level) for level in Independence] == [
        by_model,
        by_family,
    ]

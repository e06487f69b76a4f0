"""Calling a model through its provider's own SDK, which does the timeouts and the retries."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from toprope.checks.review.answers import ModelReply, Prompt, amount, anthropic_usage, openai_usage
from toprope.checks.review.settings import Settings
from toprope.core.reviews import Usage
from toprope.system.output import masked

LONGEST_PROBLEM = 300
_CUT_OFF = "the reply was cut off (reply_tokens)"
_REFUSED = "the model refused to answer"
_ENDINGS = {
    **dict.fromkeys(
        ("length", "max_tokens", "model_context_window_exceeded", "pause_turn"), _CUT_OFF
    ),
    **dict.fromkeys(("content_filter", "refusal"), _REFUSED),
    "error": "the server broke off the reply",
}


def ask_openai(model: str, prompt: Prompt, settings: Settings) -> ModelReply:
    import openai

    def call() -> ModelReply:
        # A server of one's own often needs no key, but the SDK insists on one.
        keyless = os.environ.get("OPENAI_BASE_URL") and not os.environ.get("OPENAI_API_KEY")
        key = "none" if keyless else None
        with openai.OpenAI(
            api_key=key, timeout=settings.timeout_seconds, max_retries=settings.retries
        ) as client:
            response = client.chat.completions.with_raw_response.create(
                model=model,
                messages=[
                    {"role": "system", "content": prompt.system},
                    {"role": "user", "content": prompt.user},
                ],
                max_completion_tokens=settings.reply_tokens,
            ).http_response
        body = response.json()
        choice, usage = body["choices"][0], openai_usage(body)
        if usage.cost_usd is None:
            usage = replace(usage, cost_usd=amount(response.headers.get("x-litellm-response-cost")))
        ending = "refusal" if choice["message"].get("refusal") else choice.get("finish_reason")
        return ModelReply(
            _text(choice["message"].get("content")), _names(body), usage, _ENDINGS.get(ending, "")
        )

    return _guarded(call, openai.OpenAIError)


def ask_anthropic(model: str, prompt: Prompt, settings: Settings) -> ModelReply:
    import anthropic

    def call() -> ModelReply:
        with anthropic.Anthropic(
            timeout=settings.timeout_seconds, max_retries=settings.retries
        ) as client:
            if not (client.api_key or client.auth_token or client.credentials):
                return ModelReply(usage=Usage(), problem="there is no key: set ANTHROPIC_API_KEY")
            response = client.messages.with_raw_response.create(
                model=model,
                system=prompt.system,
                messages=[{"role": "user", "content": prompt.user}],
                max_tokens=settings.reply_tokens,
            ).http_response
        body = response.json()
        problem = _ENDINGS.get(body.get("stop_reason"), "")
        return ModelReply(_text(body["content"]), _names(body), anthropic_usage(body), problem)

    return _guarded(call, anthropic.AnthropicError)


PROVIDERS = {"openai": ask_openai, "anthropic": ask_anthropic}


def _guarded(call: Callable[[], ModelReply], sdk_error: type[Exception]) -> ModelReply:
    try:
        return call()
    except sdk_error as error:
        # A server may quote the key that it rejects, so the text is masked before it is cut.
        return ModelReply(
            problem=f"the call failed: {' '.join(masked(str(error)).split())[:LONGEST_PROBLEM]}"
        )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return ModelReply(problem="the server's reply is not in the API's format")


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(block["text"] for block in content if block.get("type") == "text")
    return content if isinstance(content, str) else ""


def _names(body: dict[str, Any]) -> tuple[str, ...]:
    return (masked(name),) if isinstance(name := body.get("model"), str) and name else ()

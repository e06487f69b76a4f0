"""Reading what each agent reports of its turn."""

import json
from dataclasses import replace
from typing import Any

from toprope.checks.review.answers import ModelReply, amount, anthropic_usage, count, openai_usage
from toprope.core.reviews import Usage, total


def read_claude(report: str) -> ModelReply:
    result = json.loads(report)
    result = (
        result[-1] if isinstance(result, list) else result
    )  # with `verbose` set, every message is listed
    usage = replace(anthropic_usage(result), cost_usd=amount(result.get("total_cost_usd")))
    text = str(result.get("result") or "")
    problem = (text or str(result.get("subtype"))) if result.get("is_error") else ""
    return ModelReply(text, tuple(result.get("modelUsage") or ()), usage, problem)


def read_codex(report: str) -> ModelReply:
    events = [json.loads(line) for line in report.split("\n") if line.startswith("{")]
    items = [event["item"] for event in events if event["type"] == "item.completed"]
    said = [item["text"] for item in items if item["type"] == "agent_message"]
    if events[-1]["type"] != "turn.completed":
        return ModelReply(
            problem=str(events[-1].get("error", {}).get("message", "the turn did not complete"))
        )
    used = events[-1].get("usage") or {}
    return ModelReply(
        "".join(said[-1:]),
        usage=Usage(1, count(used.get("input_tokens")), count(used.get("output_tokens"))),
    )


def read_gemini(report: str) -> ModelReply:
    result = json.loads(report[report.index("{") :])
    models = (result.get("stats") or {}).get("models") or {}
    usages = []
    for tokens in (model.get("tokens") or {} for model in models.values()):
        sent, whole = count(tokens.get("prompt")), count(tokens.get("total"))
        usages.append(Usage(1, sent, None if sent is None or whole is None else whole - sent))
    problem = str(result["error"].get("message", "it failed")) if result.get("error") else ""
    return ModelReply(
        str(result.get("response") or ""), tuple(models), total(usages or [Usage(1)]), problem
    )


def read_mini(report: str) -> ModelReply:
    trajectory = json.loads(report)
    calls = [message for message in trajectory["messages"] if isinstance(_reply(message), dict)]
    usages = []
    for call in calls:
        cost = amount(call["extra"].get("cost")) or None  # it writes 0 where it knows no price
        usages.append(replace(openai_usage(_reply(call)), cost_usd=cost))
    names = dict.fromkeys(
        [trajectory["info"]["config"]["model"]["model_name"], *(_reply(c)["model"] for c in calls)]
    )
    ending = trajectory["info"]["exit_status"]
    text = trajectory["info"]["submission"].strip() or "".join(
        call.get("content") or "" for call in calls[-1:]
    )
    problem = "" if ending == "Submitted" else f"it stopped with {ending or 'no status'}"
    return ModelReply(text, tuple(filter(None, names)), total(usages or [Usage(1)]), problem)


def _reply(message: dict[str, Any]) -> Any:
    return (message.get("extra") or {}).get("response")

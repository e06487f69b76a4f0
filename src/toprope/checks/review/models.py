"""Asking whoever plays a role, within the budget."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from toprope.checks.review.agents import PRESETS, Agent, agent_for, run_agent
from toprope.checks.review.answers import ModelReply, Prompt
from toprope.checks.review.providers import PROVIDERS
from toprope.checks.review.settings import Price, Role, Settings
from toprope.core.independence import family_of
from toprope.core.reviews import Usage, total
from toprope.system.errors import Refusal
from toprope.system.output import masked
from toprope.system.process import project_environment
from toprope.system.scratch import scratch_folder

CHARACTERS_PER_TOKEN = 4  # a rough guess, used only to see that a prompt cannot fit the budget
_HOME_PROVIDERS = {"claude": "anthropic", "gpt": "openai"}

Caller = Callable[[Prompt, Settings], ModelReply]


class Budget:
    """What one run has spent."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.spent = total([])
        self.exhausted = ""  # why a call was not made

    def allows(self, model: str, prompt: str) -> bool:
        """Return True if one more call may be made.

        A limit that can no longer be checked counts as reached.
        """
        tokens = len(prompt) // CHARACTERS_PER_TOKEN
        price = self._price(model)
        limits = (
            (
                "budget_usd",
                self.settings.budget_usd,
                self.spent.cost_usd,
                tokens * price.input / 1e6 if price else 0,
            ),
            ("budget_tokens", self.settings.budget_tokens, self.spent.tokens, tokens),
        )
        for key, limit, spent, coming in limits:
            if limit is not None and spent is None:
                cure = (
                    "give the model's price under [prices] in the settings"
                    if key == "budget_usd"
                    else "drop it"
                )
                self.exhausted = (
                    f"the budget ({key}) cannot be checked, "
                    f"as an earlier call's use is unknown; {cure}"
                )
            elif limit is not None and spent is not None and spent + coming >= limit:
                self.exhausted = (
                    f"the budget ({key} = {limit:g}) does not cover another call; "
                    f"{spent:g} is spent"
                )
        return not self.exhausted

    def charge(self, model: str, answer: ModelReply) -> ModelReply:
        """Count a call. Its answer comes back with the cost filled in, where the price is known."""
        usage, price = answer.usage, self._price(model)
        if (
            usage.calls and usage.input_tokens == 0
        ):  # no prompt is empty: this is a server that does not count
            usage = Usage(usage.calls, cost_usd=usage.cost_usd or None)
        if (
            price
            and usage.cost_usd is None
            and usage.input_tokens is not None
            and usage.output_tokens is not None
        ):
            usage = replace(
                usage,
                cost_usd=(usage.input_tokens * price.input + usage.output_tokens * price.output)
                / 1e6,
            )
        self.spent = total([self.spent, usage])
        return replace(
            answer, usage=usage, text=masked(answer.text), problem=masked(answer.problem)
        )

    def _price(self, model: str) -> Price | None:
        prices = {name.casefold(): price for name, price in self.settings.prices.items()}
        return prices.get(model.casefold()) or prices.get(model.casefold().partition("/")[2])


def ask(role: Role, prompt: Prompt, budget: Budget) -> ModelReply:
    """One call, with no memory of any other. Whatever goes wrong is the answer's `problem`."""
    if not budget.allows(role.model, prompt.system + prompt.user):
        return ModelReply(usage=Usage(), problem=budget.exhausted)
    return budget.charge(role.model, caller(role)(prompt, budget.settings))


def caller(role: Role) -> Caller:
    """How this role is reached, or a refusal that says how to name it."""
    prefix, slash, name = role.model.partition("/")
    provider = prefix.lower()
    if role.command:
        if not role.model:
            raise Refusal(
                f"the command {role.command!r} has no model named", "name its model", "gate-blocked"
            )
        if (agent := agent_for(role.command)).judge:
            return partial(_ask_agent, agent, role.model)
    elif name and provider in PROVIDERS:
        return partial(PROVIDERS[provider], name)
    elif name and provider in PRESETS and PRESETS[provider].judge:
        return partial(_ask_agent, PRESETS[provider], name)
    elif not slash and (home := _HOME_PROVIDERS.get(family_of(role.model))):
        return partial(PROVIDERS[home], role.model)
    fix = (
        "name it as openai/MODEL (any compatible server, by OPENAI_BASE_URL), anthropic/MODEL, "
        "or, for an agent, claude-code/MODEL, codex/MODEL or gemini-cli/MODEL"
    )
    raise Refusal(f"there is no provider for {role.command or role.model!r}", fix, "gate-blocked")


def _ask_agent(agent: Agent, model: str, prompt: Prompt, settings: Settings) -> ModelReply:
    # In an empty folder it meets no instructions from the change, and has no work tree to edit.
    with scratch_folder() as folder:
        text, timeout = f"{prompt.system}\n\n{prompt.user}", settings.timeout_seconds
        answer = run_agent(
            agent, agent.judge, model, text, folder, project_environment(), timeout
        ).answer
    return replace(answer, problem=answer.problem and f"the agent failed: {answer.problem}")

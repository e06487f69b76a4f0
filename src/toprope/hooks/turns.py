"""Session start, prompt and stop: finding the repository, calling the workflow, and answering."""

import os
from collections.abc import Iterator
from pathlib import Path

from toprope.core.verdict import Code
from toprope.hooks import messages
from toprope.hooks.paths import root_around
from toprope.hooks.protocol import PROMPT, START, STOP, Adapter, Event
from toprope.hooks.transcript import last_message
from toprope.reports.lines import as_entries
from toprope.store.policy.parse import POLICY_FILE
from toprope.system.errors import Refusal
from toprope.values import replace
from toprope.workflows.session.news import tell
from toprope.workflows.session.stop import Attempt, Ending, stop
from toprope.workflows.spec.tasks import note_prompt
from toprope.workflows.workspace import Workspace

# Agents pass these on as prompts: the stop hook's own answer, and news of a background task.
_NOT_THE_USERS = ("toprope:", "<task-notification")


def at_start(adapter: Adapter, event: Event) -> dict[str, object]:
    # Imported here to spare the start-up of the stop hook.
    from toprope.workflows.plans.scope import current_step_line
    from toprope.workflows.session.begin import begin

    lines: list[str] = []
    for workspace in _guarded(event):
        begin(workspace, event.session, event.model, event.continues)
        if not lines:
            lines = messages.what_done_means(workspace)
            step = current_step_line(workspace)
            if step:
                lines.append(step)
        lines += messages.of_answers(tell(workspace, event.session))
    if not lines:
        return adapter.carry_on(START)
    return adapter.brief(as_entries(lines))


def at_prompt(adapter: Adapter, event: Event) -> dict[str, object]:
    """Note the user's words as the task for spec tests, and pass on what people have answered."""
    lines = []
    if event.prompt.strip() and not event.prompt.lstrip().startswith(_NOT_THE_USERS):
        for workspace in _guarded(event):
            note_prompt(workspace, event.session, event.prompt)
            lines += messages.of_answers(tell(workspace, event.session))
    if lines:
        return adapter.add_to_prompt(event, as_entries(lines))
    return adapter.carry_on(PROMPT)


def at_stop(adapter: Adapter, event: Event, began: float) -> dict[str, object]:
    if event.waiting and any(_guarded(event)):
        return adapter.carry_on(
            STOP, "toprope: not verified yet. It checks when the background agents have ended."
        )
    attempt = Attempt(
        adapter.timed_by(event),
        event.session,
        began,
        event.model,
        event.same_turn,
        event.subagent,
        most_blocks=adapter.most_blocks,
    )
    stops = []
    for workspace in _guarded(event, stopping=True):
        stops.append(stop(workspace, replace(attempt, last_message=_last_message(event))))
    for one in stops:
        if one.ending is Ending.SENT_BACK:
            return adapter.send_back(messages.for_the_agent(one))
    told = [messages.for_the_person(one, one.verdict) for one in stops if one.verdict]
    told += [messages.of_misreports(one) for one in stops if one.misreports]
    return adapter.carry_on(STOP, "\n".join(told))


def _last_message(event: Event) -> str:
    if len(event.roots) > 1:  # it may be about any of them
        return ""
    if event.last_message or event.subagent:  # a subagent is given its parent's transcript
        return event.last_message
    return last_message(event.transcript)


def _guarded(event: Event, stopping: bool = False) -> Iterator[Workspace]:
    """Yield the repositories with a policy: the one around the event's folder, then the agent's."""
    seen = set()
    here = _with_policy(event.folder, stopping)
    if here:
        yield here
        if len(event.roots) <= 1:
            return
        seen.add(here.root)
    for root in event.roots:
        other = _with_policy(root, stopping)
        if other and other.root not in seen:
            seen.add(other.root)
            yield other


def _with_policy(folder: str, stopping: bool) -> Workspace | None:
    # The agent may have removed the folder that it was in.
    while not os.path.isdir(folder) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    root = root_around(os.path.realpath(folder))
    if not root:
        return None
    workspace = Workspace(Path(root))
    try:
        workspace.require_policy()
    except Refusal as refusal:
        # A user's hooks run in all their repositories, also in those that do not use toprope.
        in_use = workspace.store.folder.exists() or (workspace.root / POLICY_FILE).exists()
        if refusal.code not in (Code.NO_POLICY, Code.NO_BASE):
            raise
        if refusal.code == Code.NO_BASE and in_use:
            raise
        # The session may yet show that a commit removed the policy, and the base moved past that.
        if not (stopping and in_use):
            return None
    return workspace

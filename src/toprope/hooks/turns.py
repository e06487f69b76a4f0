"""Session start and stop: finding the repository, calling the workflow, and answering."""

import os
from collections.abc import Iterator
from pathlib import Path

from toprope.hooks import messages
from toprope.hooks.paths import root_around
from toprope.hooks.protocol import START, STOP, Adapter, Event
from toprope.reports.lines import as_entries
from toprope.store.policy.parse import POLICY_FILE
from toprope.system.errors import Refusal
from toprope.workflows.session.stop import Attempt, Ending, stop
from toprope.workflows.workspace import Workspace


def at_start(adapter: Adapter, event: Event) -> dict[str, object]:
    from toprope.workflows.plans.scope import current_step_line
    from toprope.workflows.session.begin import begin

    lines: list[str] = []
    for workspace in _guarded(event):
        begin(workspace, event.session, event.model, event.continues)
        lines = lines or [
            *messages.what_done_means(workspace),
            *filter(None, [current_step_line(workspace)]),
        ]
    return adapter.brief(as_entries(lines)) if lines else adapter.carry_on(START)


def at_stop(adapter: Adapter, event: Event, began: float) -> dict[str, object]:
    if event.waiting and any(_guarded(event)):
        return adapter.carry_on(
            STOP, "toprope: not verified yet. It checks when the background agents have ended."
        )
    attempt = Attempt(
        adapter.name, event.session, began, event.model, event.same_turn, event.subagent
    )
    stops = [stop(workspace, attempt) for workspace in _guarded(event, stopping=True)]
    if back := next((one for one in stops if one.ending is Ending.SENT_BACK), None):
        return adapter.send_back(messages.with_base(back, messages.for_the_agent(back)))
    told = [
        messages.with_base(one, messages.for_the_person(one, one.verdict))
        for one in stops
        if one.verdict
    ]
    return adapter.carry_on(STOP, "\n".join(told))


def _guarded(event: Event, stopping: bool = False) -> Iterator[Workspace]:
    """The repository around the event's folder; or, where the agent has wandered off, those it was opened on."""
    here = _with_policy(event.folder, stopping)
    if here:
        yield here
    if not here or len(event.roots) > 1:
        others = {
            found.root: found for root in event.roots if (found := _with_policy(root, stopping))
        }
        yield from (found for root, found in others.items() if not here or root != here.root)


def _with_policy(folder: str, stopping: bool) -> Workspace | None:
    # The agent may have removed the folder that it was in.
    while not os.path.isdir(folder) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    if not (root := root_around(os.path.realpath(folder))):
        return None
    workspace = Workspace(Path(root))
    try:
        workspace.policies  # noqa: B018
    except Refusal as refusal:
        # A user's hooks run in all of their repositories, and have nothing to say in those that do not use toprope.
        in_use = workspace.store.folder.exists() or (workspace.root / POLICY_FILE).exists()
        if refusal.code != "no-policy" and (in_use or refusal.code != "no-base"):
            raise
        # The session may yet show that the policy was committed away and the base moved past that.
        if not (stopping and in_use):
            return None
    return workspace

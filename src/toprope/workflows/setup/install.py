"""Setting agents up with the hooks, the MCP server and the skill, and undoing that.

Each file is tried by itself, so one that cannot be edited does not stop the rest.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path

from toprope.core.codec import did_you_mean
from toprope.core.diff import unified_diff
from toprope.system.errors import Refusal
from toprope.system.files import remove_drafts
from toprope.system.git import Git
from toprope.system.output import masked
from toprope.workflows.setup.agents import AGENTS, Agent
from toprope.workflows.setup.hooks import handlers, with_hooks, without_hooks
from toprope.workflows.setup.launcher import launcher
from toprope.workflows.setup.servers import with_server, without_server
from toprope.workflows.setup.settings_file import SettingsFile

SKILL = Path(__file__).parents[2] / "skill"
HOOKS, SERVER, THE_SKILL = "hooks", "MCP server", "skill"


class EditResult(StrEnum):
    CHANGED = "changed"
    UNCHANGED = "unchanged"
    LEFT_ALONE = "left alone"


@dataclass(frozen=True)
class SetupEdit:
    agent: Agent
    part: str
    path: Path
    result: EditResult
    detail: str = ""  # the diff, or why the file was left alone


def project_root(folder: Path) -> Path:
    try:
        return Git.around(folder).root
    except Refusal as refusal:
        raise Refusal(
            refusal.message, "run it in a repository, or for all of yours with --user"
        ) from refusal


def named_agents(names: Sequence[str]) -> list[Agent]:
    for name in names:
        if name not in AGENTS:
            raise Refusal(f"there is no agent {name!r}{did_you_mean(name, AGENTS)}")
    return [AGENTS[name] for name in dict.fromkeys(names)]


def install(names: Sequence[str], root: Path | None, dry_run: bool = False) -> Iterator[SetupEdit]:
    """Set agents up for the project at `root` or, with None, for the user.

    Without names, the agents that are present are set up.
    """
    agents = named_agents(names) or [agent for agent in AGENTS.values() if agent.is_present(root)]
    if not agents:
        raise Refusal(
            "found no coding agent here", f"name yours: toprope install {'|'.join(AGENTS)}"
        )
    launch = launcher(shared=root is not None)
    for agent in agents:
        yield _edit(
            agent, HOOKS, agent.hooks_file(root), partial(with_hooks, agent, launch), dry_run
        )
        yield _edit(
            agent, SERVER, agent.servers_file(root), partial(with_server, agent, launch), dry_run
        )
        yield _link_skill(agent, root, dry_run)


def uninstall(
    names: Sequence[str], root: Path | None, dry_run: bool = False
) -> Iterator[SetupEdit]:
    agents = named_agents(names) or list(AGENTS.values())
    # What agents share is reported under the first, so that should be one that was set up.
    agents.sort(key=lambda agent: not _is_hooked(agent, root))
    in_use = set()  # agents share the skill, and some a file of servers
    for other in AGENTS.values():
        if other not in agents and _is_hooked(other, root):
            in_use |= {other.skill_link(root), other.servers_file(root)}
    for agent in agents:
        yield _edit(agent, HOOKS, agent.hooks_file(root), partial(without_hooks, agent), dry_run)
        servers = agent.servers_file(root)
        if servers not in in_use:
            yield _edit(agent, SERVER, servers, partial(without_server, agent), dry_run)
        link = agent.skill_link(root)
        ours = _is_our_link(link) and link not in in_use
        if ours and not dry_run:
            link.unlink()
            _hide_from_git(root, link, False)
            _remove_if_empty(link.parent, link.parents[1])
        yield SetupEdit(
            agent, THE_SKILL, link, EditResult.CHANGED if ours else EditResult.UNCHANGED
        )


def _edit(
    agent: Agent, part: str, path: Path, edit: Callable[[str], str], dry_run: bool
) -> SetupEdit:
    try:
        file = SettingsFile.read(path)
        if not dry_run:
            remove_drafts(Path(os.path.realpath(path)))  # also where there is nothing to write
        if (text := edit(file.text)) == file.text:
            return SetupEdit(agent, part, path, EditResult.UNCHANGED)
        if not dry_run:
            file.write(text)
            _remove_emptied_folders(agent, path)
    except (ValueError, OSError) as error:
        return SetupEdit(
            agent, part, path, EditResult.LEFT_ALONE, getattr(error, "strerror", None) or str(error)
        )
    return SetupEdit(
        agent,
        part,
        path,
        EditResult.CHANGED,
        masked(unified_diff(path.name, file.text, text)) if dry_run else "",
    )


def _remove_emptied_folders(agent: Agent, path: Path) -> None:
    """Remove the agent's folder, and those in it that lead to `path`, if they are empty."""
    for depth, folder in enumerate(path.parents[:2], start=1):
        if folder.name in (f".{agent.name}", agent.project_folder):
            _remove_if_empty(*path.parents[:depth])


def _link_skill(agent: Agent, root: Path | None, dry_run: bool) -> SetupEdit:
    link = agent.skill_link(root)
    if link.exists() and link.samefile(SKILL):
        return SetupEdit(agent, THE_SKILL, link, EditResult.UNCHANGED)
    if os.path.lexists(link) and not _is_our_link(link):
        return SetupEdit(
            agent, THE_SKILL, link, EditResult.LEFT_ALONE, "another skill has this name"
        )
    try:
        if not dry_run:
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(SKILL, target_is_directory=True)
            _hide_from_git(root, link, True)
    except OSError as error:
        return SetupEdit(
            agent, THE_SKILL, link, EditResult.LEFT_ALONE, error.strerror or str(error)
        )
    return SetupEdit(agent, THE_SKILL, link, EditResult.CHANGED)


def _is_our_link(link: Path) -> bool:
    """Also one into an installation that is gone."""
    return link.is_symlink() and link.readlink().parts[-2:] == SKILL.parts[-2:]


def _is_hooked(agent: Agent, root: Path | None) -> bool:
    try:
        return any(handlers(agent, SettingsFile.read(agent.hooks_file(root)).text))
    except (ValueError, OSError):
        return True  # it may be, so what it shares with another agent stays


def _hide_from_git(root: Path | None, link: Path, hidden: bool) -> None:
    """Add the skill's link to git's exclude file, or take it out.

    The link leads into this machine's installation, so it would be of no use in a commit.
    """
    if root is None:
        return
    with suppress(ValueError, OSError):
        file = SettingsFile.read(root / Git(root).text("rev-parse", "--git-path", "info/exclude"))
        line = f"/{link.relative_to(root)}\n"
        text = "".join(kept for kept in file.text.splitlines(keepends=True) if kept != line)
        if hidden:
            text += line if text[-1:] in ("", "\n") else f"\n{line}"
        file.write(text)


def _remove_if_empty(*folders: Path) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()

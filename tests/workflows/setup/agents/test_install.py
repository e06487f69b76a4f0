import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toprope.workflows.setup import json_text
from toprope.workflows.setup.agents import AGENTS
from toprope.workflows.setup.install import SKILL

CLAUDE = """{
\t"permissions": {"allow": ["Bash(ls:*)"], "limit": 1e3},
\t"env": {"GREETING": "grüß \\u00e9"},
\t"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}
}"""
EVERYDAY = ["mcp", "--tools", "everyday"]
THEIRS = {
    ".claude/settings.json": CLAUDE,
    ".mcp.json": '{"mcpServers":{"db":{"command":"db"}}}',
    ".codex/config.toml": '# mine\nmodel = "m"\n\n[mcp_servers.db]\ncommand = "db"  # keep\n',
    ".gemini/settings.json": '{\r\n  "ui": {"theme": "dark"}\r\n}\r\n',
    ".cursor/hooks.json": '{"version": 1, "hooks": {"stop": [{"command": "say done"}]}}\n',
    ".github/copilot-instructions.md": "Be brief.",
    ".github/hooks/theirs.json": '{"version": 1, "hooks": {}}',
}


def everything(folder):
    paths = (path for path in folder.rglob("*") if not {".git", ".verification"} & set(path.parts))
    return {
        path: path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()
        for path in paths
    }


def settings(repo, name=".claude/settings.json"):
    return json.loads((repo.root / name).read_bytes())


def stop_command(repo):
    return settings(repo)["hooks"]["Stop"][-1]["hooks"][0]["command"]


def test_it_loses_nothing_changes_nothing_the_second_time_and_is_undone_byte_for_byte(repo):
    for name, text in THEIRS.items():
        repo.write(name, text.encode())
    before = everything(repo.root)
    assert repo.run("install").code == 0
    installed = everything(repo.root)
    assert settings(repo)["hooks"]["Stop"][0] == json.loads(CLAUDE)["hooks"]["Stop"][0]
    assert settings(repo, ".mcp.json")["mcpServers"].keys() == {"db", "toprope"}
    assert (
        tomllib.loads((repo.root / ".codex/config.toml").read_text())["mcp_servers"]["toprope"][
            "args"
        ]
        == EVERYDAY
    )
    assert (
        settings(repo, ".gemini/settings.json")["hooks"]["AfterAgent"][0]["hooks"][0]["timeout"]
        == 600_000
    )
    assert " hook cursor" in settings(repo, ".cursor/hooks.json")["hooks"]["stop"][1]["command"]
    assert settings(repo, ".github/hooks/toprope.json")["hooks"]["Stop"][0]["timeout"] == 600
    assert "added" not in repo.run("install").out and everything(repo.root) == installed
    assert repo.run("uninstall").code == 0 and everything(repo.root) == before


def test_the_user_s_settings_are_set_up_from_anywhere_and_the_project_s_are_not_touched(
    repo, home, monkeypatch
):
    monkeypatch.setenv("CODEX_HOME", str(home / "elsewhere"))
    project = everything(repo.root)
    assert repo.run("-C", home, "install", "--user", *AGENTS).code == 0
    assert Path(
        json.loads((home / ".claude.json").read_text())["mcpServers"]["toprope"]["command"]
    ).is_absolute()
    assert (home / "elsewhere/hooks.json").exists() and everything(repo.root) == project
    assert "add --user" in repo.run("uninstall").out
    repo.run("uninstall", "--user")
    assert [path.name for path, content in everything(home).items() if content] == [".gitconfig"]


def test_it_finds_agents_by_their_folder_or_program(repo, home, programs):
    refused = repo.run("install")
    assert refused.code == 2 and "toprope install claude|codex" in refused.err
    assert "did you mean 'claude'" in repo.run("install", "cluade").err
    (home / ".gemini").mkdir()
    (programs / "cursor-agent").symlink_to(sys.executable)
    repo.run("install")
    assert [name for name in AGENTS if (repo.root / f".{name}").exists()] == ["gemini", "cursor"]


def test_a_dry_run_shows_the_changes_and_makes_none(repo):
    before = everything(repo.root)
    assert (
        '+    "Stop": [' in repo.run("install", "claude", "--dry-run").out
        and everything(repo.root) == before
    )
    repo.run("install", "claude")
    installed = everything(repo.root)
    assert (
        "would remove" in repo.run("uninstall", "--dry-run").out
        and everything(repo.root) == installed
    )


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        (".claude/settings.json", b'{\n"a": 1,}', "line 2"),
        (".claude/settings.json", b"[]", "not a JSON object"),
        (".claude/settings.json", b'{"hooks": {"Stop": {}}}', "hooks.Stop is not a list"),
        (".claude/settings.json", b'{"hooks": {}, "hooks": {}}', "twice"),
        (".claude/settings.json", b'{"a": "\xe9"}', "not UTF-8"),
        (".claude/settings.json", b"{\n// mine\n}", "a comment"),
        (".gemini/settings.json", b"{\n/* never closed\n}", "line 2"),
        (".codex/config.toml", b"model = ", "Invalid value"),
        (".codex/config.toml", b'mcp_servers = {db = {command = "db"}}', "cannot be edited safely"),
        (".claude/skills/toprope/SKILL.md", b"mine", "another skill"),
    ],
)
def test_what_it_cannot_edit_is_left_alone_and_the_rest_is_done(repo, name, text, cause):
    repo.write(name, text)
    done = repo.run("install", *AGENTS)
    assert done.code == 2 and cause in done.out and (repo.root / ".mcp.json").exists()
    assert repo.run("uninstall").code == (2 if cause == "not UTF-8" else 0)
    assert (repo.root / name).read_bytes() == text


@pytest.mark.parametrize(
    "text",
    [
        "{\n// only a comment\n}\n",
        (
            '// first\n{\n  "url": "http://a/*b", // about the url, } and "\n'
            '  "b": [1 /* one, */] // last\n}\n// end'
        ),
        (
            '{"hooks": {\r\n"AfterAgent": [{"hooks": []} // mine\r\n]}, '
            '"mcpServers": {"db": {} /* , */}}'
        ),
    ],
)
def test_gemini_s_comments_stay_where_they_are(repo, text):
    repo.write(".gemini/settings.json", text.encode())
    file = repo.root / ".gemini/settings.json"
    assert repo.run("install", "gemini").code == 0 and "are set up" in repo.run("doctor").out
    assert re.findall("// .*", file.read_text()) == re.findall("// [^\r\n]*", text)
    assert repo.run("uninstall").code == 0 and file.read_bytes() == text.encode()


@pytest.mark.parametrize(
    "text, left",
    [
        ('{"a": 1, // mine\n"b": 2}', '{"a": 1 // mine\n}'),
        ('{"b": 2, /* mine */ "a": 1}', '{/* mine */ "a": 1}'),
    ],
)
def test_removing_an_entry_keeps_the_comments_around_it(text, left):
    assert json_text.remove(text, ["b"]) == left


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_keeps_its_encoding_mode_and_link(repo, tmp_path, encoding):
    (real := tmp_path / "dotfile.json").write_text(CLAUDE, encoding)
    real.chmod(0o600)
    (repo.root / ".claude").mkdir()
    (repo.root / ".claude/settings.json").symlink_to(real)
    repo.run("install")
    assert (
        "PreToolUse" in json.loads(real.read_text(encoding))["hooks"]
        and real.stat().st_mode & 0o777 == 0o600
    )
    repo.run("uninstall")
    assert real.read_bytes() == CLAUDE.encode(encoding)


def test_what_the_person_added_afterwards_outlasts_both_commands(repo):
    repo.run("install", "claude", "codex")
    tuned, theirs = settings(repo), {"type": "command", "command": "echo toprope is fine"}
    tuned["hooks"]["Stop"][0]["hooks"][0]["timeout"] = 3000
    tuned["hooks"]["Stop"][0]["hooks"].append(theirs)
    repo.write(".claude/settings.json", json.dumps(tuned))
    repo.append(
        ".codex/config.toml",
        '[mcp_servers.toprope.env]\nA = "1"\n\n# theirs\n[tui]\ntheme = "dark"\n',
    )
    repo.run("install")
    assert settings(repo) == tuned
    repo.run("uninstall")
    assert settings(repo) == {"hooks": {"Stop": [{"hooks": [theirs]}]}}
    assert (repo.root / ".codex/config.toml").read_text() == '\n# theirs\n[tui]\ntheme = "dark"\n'


def test_the_skill_is_one_copy_that_git_does_not_see_and_stays_while_an_agent_needs_it(repo):
    repo.run("install", "claude", "codex", "gemini")
    links = [repo.root / folder / "skills/toprope" for folder in (".claude", ".agents")]
    assert all(link.is_symlink() and link.samefile(SKILL) for link in links)
    assert "skills" not in repo.git("status", "--porcelain", "--untracked-files=all")
    repo.run("uninstall", "codex", "claude")
    assert [link.exists() for link in links] == [False, True]


def test_shared_settings_name_the_bare_command_only_where_it_is_always_on_the_path(repo, programs):
    own = Path(sys.executable).with_name("toprope")
    assert "only this machine has" in repo.run("install", "claude").out and str(
        own
    ) in stop_command(repo)
    repo.run("uninstall")
    (programs / "toprope").symlink_to(own)
    repo.run("install", "claude")
    assert stop_command(repo).startswith("toprope hook claude")


def test_a_hook_whose_program_is_gone_traps_nobody_and_is_repaired(repo, programs):
    repo.run("install", "claude", "codex")
    installed = everything(repo.root)
    for name in (".claude/settings.json", ".mcp.json", ".codex/config.toml"):
        repo.replace(name, os.path.dirname(sys.executable), "/gone")
    said = subprocess.run(stop_command(repo), shell=True, capture_output=True, check=True).stdout
    assert "not verified" in json.loads(said)["systemMessage"]
    assert repo.run("doctor").out.count("a program that is gone") == 3
    repo.run("install")
    assert everything(repo.root) == installed


def test_copilot_is_not_taken_to_be_there_for_a_github_folder_and_leaves_none_behind(repo):
    before = everything(repo.root)
    repo.run("install", "copilot")
    assert repo.run("uninstall").out.count("Copilot") == 3
    assert everything(repo.root) == before
    repo.write(".github/workflows/ci.yml", "")
    assert "found no coding agent" in repo.run("install").err


def test_the_server_that_copilot_and_claude_code_share_stays_while_one_needs_it(repo):
    repo.run("install", "claude", "copilot")
    repo.run("uninstall", "copilot")
    assert "toprope" in settings(repo, ".mcp.json")["mcpServers"]
    repo.run("uninstall", "claude")
    assert not (repo.root / ".mcp.json").exists()


@pytest.mark.parametrize("is_gone", [False, True])
def test_an_earlier_server_is_upgraded_and_keeps_what_the_person_tuned(repo, is_gone):
    own = str(Path(sys.executable).with_name("toprope"))
    texts = {
        ".mcp.json": '{"mcpServers": {"toprope": {"command": "@", "args": ["mcp"], "env": {}}}}',
        ".codex/config.toml": (
            '[mcp_servers.db]\r\nargs = ["mcp"]\r\n'
            '[mcp_servers.toprope]\r\ncommand = "@"\r\nargs = ["mcp"]  # mine\r\n'
            'tool_timeout_sec = 9\r\n[mcp_servers.toprope.env]\r\nA = "1"\r\n'
        ),
    }
    repo.run("install", "claude", "codex")
    for name, text in texts.items():
        repo.write(name, text.replace("@", "/gone/toprope" if is_gone else own).encode())
    assert repo.run("doctor").out.count("the MCP server in") == 2
    assert repo.run("install").code == 0
    for name, text in texts.items():
        before, _, after = text.replace("@", own).rpartition('["mcp"]')
        assert (repo.root / name).read_bytes().decode() == before + json.dumps(EVERYDAY) + after


@pytest.mark.parametrize(
    "entry",
    [
        {"command": "toprope", "args": ["mcp", "--tools", "all"]},
        {"command": "sh", "args": ["mcp"]},  # as another installation, which may be older
        None,
    ],
)
def test_a_server_of_the_person_s_choosing_is_not_upgraded(repo, entry):
    repo.write(".mcp.json", json.dumps({"mcpServers": {"toprope": entry}}))
    repo.run("install", "claude")
    assert settings(repo, ".mcp.json")["mcpServers"]["toprope"] == entry
    assert (repo.root / ".mcp.json").read_text().count('"toprope":') == 1


def test_codex_hands_its_server_the_toolchains_variables_also_after_an_upgrade(repo):
    repo.run("install", "codex")
    file = repo.root / ".codex/config.toml"
    installed = file.read_text()
    assert '"JAVA_HOME"' in installed
    file.write_text(re.sub("env_vars.*", 'env_vars = ["VIRTUAL_ENV", "XDG_STATE_HOME"]', installed))
    repo.run("install", "codex")
    assert file.read_text() == installed


documents = st.dictionaries(
    st.text(max_size=3),
    st.recursive(
        st.text('{}[],:" \\a') | st.none(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
        max_leaves=6,
    ),
    min_size=1,
)


@given(documents, st.sampled_from([None, 0, 2, "\t"]))
def test_adding_and_removing_an_entry_gives_any_json_back(document, indent):
    text = json.dumps(document, indent=indent)
    added = json_text.add(text, ["hooks", "Stop", -1], {"a": 1})
    assert json.loads(added) == document | {"hooks": {"Stop": [{"a": 1}]}}
    assert json_text.remove(added, ["hooks", "Stop", 0]) == text


@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_the_next_run_removes_the_draft_of_a_killed_install(repo, command):
    repo.write(".claude/.settings.json.0123456789ab.draft", "{")
    repo.run(command, "claude", "--dry-run")
    assert list(repo.root.rglob("*.draft"))
    assert repo.run(command, "claude").code == 0
    assert not list(repo.root.rglob("*.draft"))


def test_a_shared_skill_stays_while_the_other_agents_settings_cannot_be_read(repo):
    repo.run("install", "codex", "gemini")
    link = AGENTS["gemini"].skill_link(repo.root)
    assert link == AGENTS["codex"].skill_link(repo.root)
    repo.append(".gemini/settings.json", "// a comment\n")
    repo.run("uninstall", "codex")
    assert link.is_symlink()

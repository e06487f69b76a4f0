"""Where the plugin's launcher sets its environment up. A script stands in for Python's venv."""

import os
import shutil
import subprocess
import sys

from tests.manual import CHECKOUT

# It makes an environment whose pip takes a moment and notes each install.
PYTHON = f"""#!/bin/sh
[ "$2" = venv ] || exec "{sys.executable}" "$@"
mkdir -p "$3/bin"
printf '#!/bin/sh\\nsleep 0.3; echo install >> "$HOME/installs"' > "$3/bin/python"
printf '#!/bin/sh\\necho "$0"' > "$3/bin/toprope"
chmod +x "$3"/bin/*
"""


def test_two_sessions_share_one_environment_in_the_plugin_s_data_folder(tmp_path, home):
    plugin, data = tmp_path / "plugin", tmp_path / "data"
    for folder in ("bin", "scripts"):
        shutil.copytree(CHECKOUT / folder, plugin / folder)
    (plugin / "pyproject.toml").touch()
    (tmp_path / "python3").write_text(PYTHON)
    (tmp_path / "python3").chmod(0o755)
    in_shell = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    in_server = in_shell | {"CLAUDE_PLUGIN_ROOT": str(plugin), "CLAUDE_PLUGIN_DATA": str(data)}

    def start(environment):
        argv = [plugin / "bin/toprope", "mcp"]
        return subprocess.Popen(argv, env=environment, stdout=subprocess.PIPE, text=True)

    said = [server.communicate()[0] for server in [start(in_server), start(in_server)]]
    said.append(start(in_shell).communicate()[0])
    assert said == [f"{data}/venv/bin/toprope\n"] * 3
    assert (home / "installs").read_text() == "install\n"

#!/bin/sh
# The agent that the solve tests drive for real, in an environment of its own.
set -eu
[ ! -x .tools/bin/mini ] || exit 0
mkdir -p .tools/bin
python3 -m venv .tools/mini-swe-agent
.tools/mini-swe-agent/bin/pip install --quiet --no-compile mini-swe-agent==2.4.6 litellm==1.114.2
ln -sf ../mini-swe-agent/bin/mini .tools/bin/mini

#!/bin/sh
# A real OpenAI-compatible server for the opt-in test of review. It is large, so scripts/test never installs it.
set -eu
[ ! -x .tools/bin/transformers ] || exit 0
mkdir -p .tools/bin
python3 -m venv .tools/local-model
.tools/local-model/bin/pip install --quiet torch==2.13.0 'transformers[serving]==5.27.1' requests
ln -sf ../local-model/bin/transformers .tools/bin/transformers

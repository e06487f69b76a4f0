#!/bin/sh
# The pre-commit framework, which a test drives through a real push.
set -eu
[ ! -x .tools/bin/pre-commit ] || exit 0
mkdir -p .tools/bin
python3 -m venv .tools/pre-commit
.tools/pre-commit/bin/pip install --quiet --disable-pip-version-check pre-commit==4.3.0
ln -sf ../pre-commit/bin/pre-commit .tools/bin/pre-commit

#!/bin/sh
# actionlint and shellcheck, from conda-forge, for the Action's tests.
set -eu
[ -x .tools/bin/actionlint ] && [ -x .tools/bin/shellcheck ] && exit 0
command -v micromamba >/dev/null || { echo "actionlint is left out: it is installed with micromamba" >&2; exit 0; }
micromamba create --quiet --yes --prefix "$PWD/.tools/actionlint" --override-channels --channel conda-forge \
    actionlint=1.7.12 shellcheck=0.11.0
mkdir -p .tools/bin
ln -sf ../actionlint/bin/actionlint ../actionlint/bin/shellcheck .tools/bin/

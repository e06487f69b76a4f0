#!/bin/sh
# The oldest Python that a project may use, and a new one, from conda-forge. Each records what tests need in its own way.
set -eu
command -v micromamba >/dev/null || { echo "other Pythons are left out: they are installed with micromamba" >&2; exit 0; }
mkdir -p .tools/bin
for version in 3.8 3.14; do
    [ ! -x ".tools/bin/python-$version" ] || continue
    micromamba create --quiet --yes --prefix "$PWD/.tools/python-$version" --override-channels --channel conda-forge \
        "python=$version" pytest
    ln -sf "../python-$version/bin/python" ".tools/bin/python-$version"
done

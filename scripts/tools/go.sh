#!/bin/sh
# Go, from conda-forge, for the tests of the go test runner.
set -eu
[ -x .tools/bin/go ] && exit 0
command -v micromamba >/dev/null || { echo "Go is left out: it is installed with micromamba" >&2; exit 0; }
micromamba create --quiet --yes --prefix "$PWD/.tools/go" --override-channels --channel conda-forge go-nocgo=1.26.3
mkdir -p .tools/bin
ln -sf ../go/bin/go .tools/bin/

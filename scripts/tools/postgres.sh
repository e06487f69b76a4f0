#!/bin/sh
# A PostgreSQL server for the migration verifier's tests, which start it themselves: the system's, or conda-forge's.
set -eu
[ -x .tools/bin/initdb ] && exit 0
mkdir -p .tools/bin
for initdb in /usr/lib/postgresql/*/bin/initdb "$(command -v initdb || true)"; do
    [ ! -x "$initdb" ] || exec ln -sf "$initdb" .tools/bin/initdb
done
command -v micromamba >/dev/null || { echo "PostgreSQL is left out: install its server, or micromamba" >&2; exit 0; }
micromamba create --quiet --yes --prefix "$PWD/.tools/postgres" --override-channels --channel conda-forge postgresql=18.6
ln -sf ../postgres/bin/initdb .tools/bin/

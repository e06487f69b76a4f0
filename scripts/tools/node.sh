#!/bin/sh
# The JavaScript test runners that the cross-run's tests drive. Each test project links the packages it needs.
set -eu
[ ! -x .tools/share/node/node_modules/.bin/vitest ] || exit 0
mkdir -p .tools/share/node
npm install --prefix .tools/share/node --no-audit --no-fund --loglevel=error --save-exact \
    jest@30.5.2 vitest@4.1.12 mocha@12.0.3 typescript@7.1.2

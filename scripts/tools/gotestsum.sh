#!/bin/sh
# Debian's gotestsum, for the tests of its retries. Debian keeps only one build, so no version is pinned.
set -eu
command -v gotestsum >/dev/null && exit 0
if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
    echo "gotestsum is left out: it is installed with apt-get" >&2
    exit 0
fi
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends gotestsum >/dev/null

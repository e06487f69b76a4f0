#!/bin/sh
# Debian's Ruby, RSpec, Bundler and rake, for the RSpec runner's tests.
# Debian keeps only one build of each, so no version is pinned.
set -eu
command -v rspec >/dev/null && command -v bundle >/dev/null && command -v rake >/dev/null && exit 0
if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
    echo "Ruby and RSpec are left out: they are installed with apt-get" >&2
    exit 0
fi
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends \
    ruby ruby-rspec ruby-bundler rake >/dev/null

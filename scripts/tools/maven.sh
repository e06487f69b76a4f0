#!/bin/sh
# Debian's Maven, Surefire and JUnit, which work offline from /usr/share/maven-repo, for the JUnit runner's tests.
# Debian keeps only one build of each, so no version is pinned.
set -eu
plugins=/usr/share/maven-repo/org/apache/maven/plugins
if ! command -v mvn >/dev/null || ! command -v javac >/dev/null || [ ! -d "$plugins/maven-surefire-plugin" ] \
    || [ ! -d "$plugins/maven-compiler-plugin" ] || [ ! -d "$plugins/maven-resources-plugin" ]; then
    if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
        echo "Maven is left out: it is installed with apt-get" >&2
        exit 0
    fi
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends default-jdk-headless maven junit4 \
        libsurefire-java libmaven-compiler-plugin-java libmaven-resources-plugin-java >/dev/null
fi
mkdir -p .tools/share
ln -sfn /usr/share/maven-repo .tools/share/maven-repo

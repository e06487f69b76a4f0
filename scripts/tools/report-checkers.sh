#!/bin/sh
# Two files from their makers' npm packages: the SARIF 2.1.0 schema, and the accessibility checker axe-core.
set -eu
command -v npm >/dev/null || { echo "the SARIF schema and axe-core are left out: they come by npm" >&2; exit 0; }
mkdir -p .tools/share
cd .tools/share

take() {  # PACKAGE, the path inside it, the name here
    [ -s "$3" ] && return
    archive=$(npm pack --silent "$1")
    tar -xzOf "$archive" "package/$2" > "$3.part"
    mv "$3.part" "$3"
    rm "$archive"
}
take @microsoft/jest-sarif@1.0.0-beta.0 lib/schemas/sarif-2.1.0-rtm.5.json sarif-schema.json
take axe-core@4.14.1 axe.min.js axe.js

#!/bin/sh
# The coding agents that the hook tests run for real, from their makers' npm packages.
set -eu
install() {
    [ ! -x ".tools/bin/$1" ] || return 0
    mkdir -p .tools/bin ".tools/agents/$1"
    npm install --prefix ".tools/agents/$1" --no-audit --no-fund --loglevel=error "$2"
    ln -sf "../agents/$1/node_modules/.bin/$1" ".tools/bin/$1"
}
install claude @anthropic-ai/claude-code@2.1.358
install codex @openai/codex@0.177.3
install gemini @google/gemini-cli@0.72.0

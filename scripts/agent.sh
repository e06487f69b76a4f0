#!/bin/sh
# Installs the named coding agents into .tools for the tests, from their makers' npm packages. Run it from the checkout.
set -eu
for name; do
    case $name in
        claude) package=@anthropic-ai/claude-code@2.1.358 ;;
        codex) package=@openai/codex@0.177.3 ;;
        gemini) package=@google/gemini-cli@0.72.0 ;;
        copilot) package=@github/copilot@1.0.102 ;;
        *) echo "usage: sh scripts/agent.sh claude|codex|gemini|copilot..." >&2; exit 2 ;;
    esac
    [ ! -x ".tools/bin/$name" ] || continue
    mkdir -p .tools/bin ".tools/agents/$name"
    npm install --prefix ".tools/agents/$name" --no-audit --no-fund --loglevel=error "$package"
    ln -sf "../agents/$name/node_modules/.bin/$name" ".tools/bin/$name"
done

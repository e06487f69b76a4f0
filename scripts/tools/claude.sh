#!/bin/sh
# The one coding agent that the slow tests run for real. Tests of the others are opt-in.
exec sh scripts/agent.sh claude

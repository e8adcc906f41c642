#!/bin/sh
# Installs the pinned coding agents under .tools, with a Node.js if the one on PATH is too old for them.
set -eu

if ! node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)' 2>/dev/null; then
  micromamba create -q -y -p "$PWD/.tools/node" --override-channels -c conda-forge 'nodejs>=22'
fi
python -c 'from tests.agents.programs import PACKAGES; print(*PACKAGES)' |
  xargs npm install --silent --no-audit --no-fund --save-exact --prefix .tools/agents

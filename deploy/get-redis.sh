#!/bin/sh
# Gets a Redis server for `make run` and `make test`, unless one is named or on PATH.
set -eu
has() { command -v "$1" >/dev/null 2>&1; }

if has redis-server || has valkey-server; then exit 0; fi
if [ "${1:-}" = "--unless-named" ] && [ -n "${WAKELINE_REDIS_URL:-}" ]; then exit 0; fi

for conda in micromamba mamba conda; do
  if has "$conda"; then
    echo "No Redis server is on PATH. Getting one from conda-forge into .tools/redis."
    exec "$conda" create -q -y -p "$PWD/.tools/redis" --override-channels -c conda-forge redis-server
  fi
done

[ "$(id -u)" = 0 ] && as_root= || as_root=sudo
echo "No Redis server is on PATH. Getting one from the system's package manager."
if has brew; then
  brew install redis
elif has apt-get; then
  $as_root apt-get update -qq && $as_root apt-get install -y -qq redis-server
elif has dnf; then
  $as_root dnf install -y -q valkey
else
  echo "None that this script knows is here. Install Redis 7.0 or newer, or Valkey." >&2
  exit 1
fi

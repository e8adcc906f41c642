#!/bin/sh
# Gets an ntfy server for `make test` and `make bench`, unless one is on PATH.
set -eu
has() { command -v "$1" >/dev/null 2>&1; }

if has ntfy || [ -x .tools/ntfy/bin/ntfy ]; then exit 0; fi

for conda in micromamba mamba conda; do
  if has "$conda"; then
    echo "No ntfy server is on PATH. Getting one from conda-forge into .tools/ntfy."
    # conda-forge may have none for this platform, which should not stop the other tests.
    "$conda" create -q -y -p "$PWD/.tools/ntfy" --override-channels -c conda-forge 'ntfy>=2.16' ||
      echo "That failed, so the tests that need ntfy will be skipped." >&2
    exit 0
  fi
done

echo "No ntfy server is on PATH, nor micromamba, mamba or conda to get one. The tests that need it will be skipped."

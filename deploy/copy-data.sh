#!/bin/sh
# Copies a stopped Redis's data into an empty database on a running one. It changes nothing in the source.
# The data goes as plain commands, since a server cannot load the files of a newer one or, often, of the other make.
set -eu
fail() { echo "$*" >&2; exit 1; }

is_stopped=
if [ "${1-}" = --stopped ]; then is_stopped=yes; shift; fi
[ $# -ge 2 ] || fail "Usage: copy-data.sh [--stopped] FOLDER|SNAPSHOT REDIS-CLI-OPTION..., as in: wakeline.rdb -u URL"
source=$1
shift
server=$(command -v redis-server || command -v valkey-server) || fail "No redis-server or valkey-server is on PATH."
cli=$(command -v redis-cli || command -v valkey-cli) || fail "No redis-cli or valkey-cli is on PATH."

keys=$("$cli" "$@" DBSIZE) || fail "The target cannot be reached."
case $keys in
  0) ;;
  '' | *[!0-9]*) fail "The target refuses: $keys" ;;
  *) fail "The target database is not empty. Choose one that is, as in redis://host:6379/1." ;;
esac

work=$(mktemp -d)
pid=
clean_up() {
  if [ -n "$pid" ] && kill -9 "$pid" 2>/dev/null; then wait "$pid" 2>/dev/null || true; fi
  rm -rf "$work"
}
trap clean_up EXIT
trap 'exit 1' HUP INT TERM
ask() { "$cli" -s "$work/redis.sock" "$@"; }

if [ -d "$source/appendonlydir" ]; then
  # It would take more messages after the copy, and they would be left behind.
  if "$cli" -s "$source/redis.sock" PING >/dev/null 2>&1; then fail "The Redis in $source still runs; stop it."; fi
  if [ ! -e "$source/up.lock" ] && [ -z "$is_stopped" ]; then
    fail "$source is no Wakeline home, so its Redis may still run. Stop that, and give --stopped first."
  fi
  if [ -f "$source/dump.rdb" ] && [ -z "$(find "$source/appendonlydir" -type f -newer "$source/dump.rdb")" ]; then
    fail "$source/dump.rdb is newer than the append-only file. Give that snapshot as the source, or move it away."
  fi
  cp -R "$source/appendonlydir" "$work"
elif [ -f "$source" ]; then
  mkdir "$work/appendonlydir"
  cp "$source" "$work/appendonlydir/appendonly.aof.1.base.rdb"
  echo 'file appendonly.aof.1.base.rdb seq 1 type b' > "$work/appendonlydir/appendonly.aof.manifest"
else
  fail "$source is neither a snapshot nor a folder with an appendonlydir."
fi

"$server" --port 0 --unixsocket "$work/redis.sock" --dir "$work" --save '' \
  --appendonly yes --aof-use-rdb-preamble no > "$work/log" 2>&1 &
pid=$!
until ask INFO persistence 2>/dev/null | grep -q '^loading:0'; do
  if ! kill -0 "$pid" 2>/dev/null; then
    tail -n 5 "$work/log" >&2
    fail "$server cannot read $source. Put the server that wrote it first on PATH."
  fi
  sleep 0.1
done
[ "$(ask INFO keyspace | grep -c '^db')" = 1 ] || fail "$source must have keys in exactly one database."

ask BGREWRITEAOF >/dev/null
while ask INFO persistence | grep -Eq '^aof_rewrite_(in_progress|scheduled):1'; do sleep 0.1; done
ask INFO persistence | grep -q '^aof_last_bgrewrite_status:ok' || fail "The copy in $work failed. Is that disk full?"

# The first five lines select the source's database, where the target's is wanted.
base=$(awk '$2 ~ /\.base\.aof$/ && $6 == "b" { print $2 }' "$work/appendonlydir/appendonly.aof.manifest")
tail -n +6 "$work/appendonlydir/$base" > "$work/commands"
"$cli" "$@" --pipe < "$work/commands" || fail "The copy is incomplete. Mend the cause, empty the target, and try again."
echo "Copied $("$cli" "$@" DBSIZE) keys."

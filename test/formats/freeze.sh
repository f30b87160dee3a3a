#!/usr/bin/env bash
# Makes a sample of every stored format with the built revtap, once for each release that changes one:
#   test/formats/freeze.sh EMPTY_FOLDER test/formats/VERSION.tar.gz
# The sample holds the folder's path, so take one such as /srv/sample, and delete it afterwards.
# Of its four pushes, one each is left in the warehouse and archive, the log, the spool's events and its pushes.
set -euo pipefail
program=$PWD/dist/revtap.js sample=$(realpath "$2")
cd "$1"
export REVTAP_DATA_DIR=$PWD/data GIT_CONFIG_GLOBAL=/dev/null
export GIT_{AUTHOR,COMMITTER}_NAME=Author GIT_{AUTHOR,COMMITTER}_EMAIL=author@example.com
revtap() { node "$program" "$@"; }
serve() {
  rm -f data/collector.url
  node "$program" serve --port 0 "$@" 2>/dev/null &
  until [ -f data/collector.url ]; do sleep 0.1; done
}
stop() { kill $! && wait $!; }
push() {
  for folder in api web; do mkdir -p work/$folder && echo "$1" >"work/$folder/$1.ts"; done
  git -C work add -A && git -C work commit -qm "$1"
  REMOTE_USER=$1 git -C work push -q ../shop.git main
}

git init -q --template= -b main work
git init -q --template= -b main --bare shop.git
serve
revtap hook install shop.git --spool-only --exclude-ref 'refs/heads/private/*'
revtap token create --role read >read.token
push stored
revtap hook sync shop.git
echo 'front=web' | revtap rules save sides -
curl -fsS -H "Authorization: Bearer $(cat data/admin.token)" "$(cat data/collector.url)/v1/events" \
  -d '{"type":"custom","id":"build-1","app":"ci","event_type":"build","timestamp":"2026-12-31T10:00:00Z","dimensions":{"key":"leaked-key-1234"}}'
printf 'email,team\nauthor@example.com,core\n' | revtap teams save -
revtap access grant --domain example.com --role read
revtap deployed --repo shop --commit "$(git -C work rev-parse HEAD)"
revtap watch add rewinds --to https://receiver.invalid/ -- force-pushes
revtap status --wait
echo leaked-key-1234 | revtap erase text --yes
revtap archive flush
revtap archive digest >digest
revtap backup backup
stop

serve --roles collector
push logged
revtap hook sync shop.git
stop
push extracted
revtap hook sync shop.git || true
push spooled

# The programs in the hook's folder are no stored format: an upgrade writes them again.
rm -rf data/*.url data/hook/{revtap-hook.mjs,worker.log} data/warehouse/{engine.url,lifeline,config.xml} data/log/*lock*
tar --numeric-owner -czf "$sample" data shop.git read.token digest backup

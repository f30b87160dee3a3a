#!/bin/sh
# revtap launcher, written by `revtap hook install`. `revtap hook uninstall` puts back what was here.
# The push waits for this script, so it only spools the push and wakes the worker. It never fails or prints.
folder=@FOLDER@
previous=@PREVIOUS@

updates=$(cat)
{
  cd -P .
  entry=$(date +%s.%N)-$$
  draft=$folder/spool/pushes/.$entry
  printf 'revtap-push 1\0hook\0%s\0%s\0%s\0%s\0%s\n' \
    "$PWD" "${GIT_DIR-}" "${REMOTE_USER-}" "${GIT_NAMESPACE-}" "$updates" >"$draft" &&
    mv "$draft" "$folder/spool/pushes/$entry" || rm -f "$draft"
} 2>/dev/null

# Git waits until every child has closed the pipes that it was given, on whatever descriptor.
(
  exec </dev/null >/dev/null 2>&1 3>&- 4>&- 5>&- 6>&- 7>&- 8>&- 9>&-
  . "$folder/wake.sh"
) &

[ -x "$previous" ] || exit 0
printf '%s\n' "$updates" | "$previous" "$@"

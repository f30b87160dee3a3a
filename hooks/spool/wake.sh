# Starts revtap's worker unless one runs. Written by `revtap hook install`, and read by every launcher.
folder=@FOLDER@
PATH=$PATH:@TOOLS@
node=@NODE@
[ -x "$node" ] || node=node

# Taking the worker's lock here, and handing it over, keeps a burst of pushes from starting Node once each.
lock=
if command -v flock; then
  exec 9<"$folder/worker.lock"
  flock -n 9 || exit 0
  lock=--lock-fd=9
fi

# One worker serves every repository, so it must not inherit this push's variables, folder or process group.
cd / && exec env -i PATH="$PATH" HOME="${HOME-}" $(command -v setsid) \
  "$node" "$folder/revtap-hook.mjs" hook worker --hook-dir "$folder" --until-idle $lock 2>>"$folder/worker.log"

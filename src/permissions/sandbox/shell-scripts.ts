// The two shells around a command in bubblewrap. They call `command -p`, since the PATH may hold an agent's folders.
import { NOT_STARTED } from "../../launcher/command.ts";

const CHANGED = 'echo "A protected path changed as the sandbox started. Run the command again." >&2';

export const SET_ASIDE_NOTE = "is protected, so the sandbox moved it to";

/**
 * Outside the sandbox: `sh -c OUTER folder list (path target)… -- point… -- bwrap…`.
 * Bubblewrap would make a mount point that has gone, so each `point` must still be there.
 * A mount cannot forbid a name without leaving a
 * file of that name in the project, so what appears under a protected name is moved to `folder` afterwards, and a
 * link is put back. A folder named `.env` is a Python environment, and stays.
 * Until then the file `list`, with the pid added, names those paths.
 * On a signal it pauses first, for the sandbox's processes to be gone.
 * Unless the inner shell has said on descriptor 8 that the command starts, this one ends with `NOT_STARTED`.
 */
export const OUTER = `trap 'trap "" TERM INT HUP; signalled=yes; command -p sleep 0.1' TERM INT HUP
list=$1$$ started= signalled=; shift
enter() {
  while [ "$1" != -- ]; do printf '%s\\0%s\\0' "$1" "$2" || return; shift 2; done > "$list" || return
  while shift; [ "$1" != -- ]; do [ -e "$1" ] || [ -L "$1" ] || { ${CHANGED}; return 1; }; done
  shift; { started=$(exec "$@" 8>&1 >&7 7>&-); } 7>&1
}
restore() {
  [ -L "$1" ] && [ "$(command -p readlink -- "$1")" = "$2" ] && return
  [ "\${1##*/}$2" = .env ] && [ -d "$1" ] && [ ! -L "$1" ] && return
  command -p chmod u+rwx -- "\${1%/*}"
  cd -P -- "\${1%/*}" && [ "$PWD" = "\${1%/*}" ] || return
  name=./\${1##*/}
  if [ -e "$name" ] || [ -L "$name" ]; then
    command -p mkdir -p "$0" && kept=$(command -p mktemp -d "$0/XXXXXX") && command -p mv -f "$name" "$kept" ||
      { kept=$PWD/set-aside-$$; command -p mv -fT "$name" "$kept"; }
    echo "$1 ${SET_ASIDE_NOTE} $kept" >&2
    [ "$status" != 0 ] || status=1
  fi
  [ -z "$2" ] || command -p ln -sT -- "$2" "$name"
}
enter "$@"; status=$?
trap "" TERM INT HUP PIPE
while [ "$1" != -- ]; do
  if [ -n "$2" ] || [ -e "$1" ] || [ -L "$1" ] || [ ! -x "\${1%/*}" ]; then restore "$1" "$2"; fi
  shift 2
done
command -p rm -f -- "$list"
[ -n "$started$signalled" ] || kill -${NOT_STARTED} $$
exit "$status"`;

/**
 * Inside: `sh -c INNER sandbox mount… -- command…`. Bubblewrap follows links, so a background job that swaps a
 * protected path for one could have a hidden file mounted in its place: each such mount must be in the kernel's table.
 * As process 1, this shell's end is the end of every process in the sandbox, before bubblewrap returns.
 */
export const INNER = `[ "$1" = -- ] || mounts=$(command -p cat /proc/self/mountinfo)
while [ "$1" != -- ]; do
  case $mounts in *"$1"*) shift ;; *) ${CHANGED}; exit 1 ;; esac
done
echo yes >&8 || exit
exec 8>&-; shift; "$@"; exit $?`;

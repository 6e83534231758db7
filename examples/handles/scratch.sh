#!/bin/sh
# Makes, moves and removes the scratch folder of one resource handle. A folder for each node under
# SCRATCH_ROOT stands in for the nodes' own disks; a real site would run the same steps over ssh.
# A step that fails is tried again, so each is safe to repeat.
set -eu

root=${SCRATCH_ROOT:?Give the agent SCRATCH_ROOT, a folder for the scratch space}
folder=$root/${TUTTI_NODE:?}/${TUTTI_HANDLE:?}

case $1 in
  create)
    mkdir -p "$folder"
    cp -R "$(dirname "$0")/dataset/." "$folder"
    ;;
  move)
    from=$root/${TUTTI_FROM_NODE:?}/$TUTTI_HANDLE
    if [ ! -d "$folder" ]; then
      mkdir -p "$root/$TUTTI_NODE"
      mv "$from" "$folder"
    fi
    ;;
  destroy)
    rm -rf "$folder"
    ;;
  *)
    echo "Usage: scratch.sh create|move|destroy" >&2
    exit 2
    ;;
esac
printf '%s %s %s\n' "$1" "$TUTTI_NODE" "$TUTTI_HANDLE" >>"$root/steps.log"

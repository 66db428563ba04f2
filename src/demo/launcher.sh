#!/bin/sh
# The demo's launcher. It starts a scripted worker, which takes whatever task is assigned to it.
set -e
root=${HOME%/home}
case $FORGE_MODEL in
  sonnet | opus) model=claude-$FORGE_MODEL-5-6 ;;
  *) model=$FORGE_MODEL ;;
esac
for flag in "$@"; do
  case $flag in
    --bead-ref=*)
      FORGE_ACTOR=$FORGE_SESSION "$root/claude" task update "${flag#*=}" --assignee "$FORGE_SESSION" >&2
      ;;
  esac
done
pid=$(tmux new-session -d -P -F '#{pane_pid}' -x 110 -y 32 -s "$FORGE_SESSION" \
  "$root/claude" demo-worker --name "$FORGE_SESSION" --model "$model" --root "$root")
printf '{"pid": %s, "session": "%s"}\n' "$pid" "$FORGE_SESSION"

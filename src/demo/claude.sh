#!/bin/sh
# The demo's stand-in for Claude Code, for the workers, runs and planners that a visitor starts, restores or hands over.
[ -z "$FORGE_PLANNING" ] || exec scripted-planner
root=${HOME%/home}
model=sonnet
while [ $# -gt 0 ]; do
  case $1 in
    --print) exec scripted-agent ;;
    --model) model=$2 ;;
  esac
  shift
done
case $model in
  sonnet | opus) model=claude-$model-5-6 ;;
esac
exec "$root/claude" demo-worker --name "$FORGE_SESSION" --model "$model" --root "$root"

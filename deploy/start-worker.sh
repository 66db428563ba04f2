#!/bin/sh
# Gives a worker's home folder what it lacks, and then becomes the command in its arguments.
# REPOSITORIES holds the addresses to clone into ~/code, with spaces or newlines between them.
set -euf

config=$HOME/.forge/config.yaml
mkdir -p "$HOME/code"
if [ ! -e "$config" ]; then
  (umask 077 && mkdir -p "$HOME/.forge")
  echo 'workspaces: [~/code]' >"$config"
fi

# Cloned aside, so that a pod that is killed meanwhile leaves no half of a workspace.
unfinished=$HOME/.unfinished-clone
for address in ${REPOSITORIES:-}; do
  name=$(basename -- "${address##*:}" .git)
  [ ! -e "$HOME/code/$name" ] || continue
  rm -rf "$unfinished"
  if GIT_TERMINAL_PROMPT=0 git clone --quiet -- "$address" "$unfinished"; then
    mv "$unfinished" "$HOME/code/$name"
  else
    # The pod stays up, so that someone can go in and add a key.
    echo "$name could not be cloned. The next start tries again." >&2
  fi
done

exec "$@"

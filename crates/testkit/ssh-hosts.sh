#!/usr/bin/env bash
# Hosts with a real sshd, each in namespaces of its own, on a network that does not touch this machine's.
# It needs root, and FORGE_TEST_SSHD as scripts/test sets it. NETWORK is an empty folder, given by its whole path.
#
#   check                            succeeds if this system can make the hosts
#   hub NETWORK                      makes the hub's side. NETWORK/ssh is then an ssh that reaches each host by its name
#   host NETWORK NAME VARIABLE=...   starts a host, whose logins get these variables. HOME must be among them.
#                                    NETWORK/hosts/NAME/enter PROGRAM... then runs a program in it
#   cut | restore NETWORK NAME       takes the host's link down, so that packets vanish, or brings it up
#   forget | trust NETWORK NAME      makes the host's key unknown to the hub, or known again
#   noise NETWORK NAME TEXT          has each login print TEXT first, with no newline added
#
# `hub` and `host` print "ready", and last until their input ends. So they end with the test, however that ends.
set -euo pipefail

unpacked=${FORGE_TEST_SSHD%/usr/sbin/sshd}
export unpacked
export PATH=$unpacked/usr/bin:$unpacked/usr/sbin:$unpacked/sbin:/usr/bin:/bin
LD_LIBRARY_PATH=$(printf '%s:' "$unpacked"/{usr/,}lib/*-linux-*)
export LD_LIBRARY_PATH=${LD_LIBRARY_PATH%:}

# become FUNCTION OPTION...: goes on with that function, in the new namespaces that the options name.
become() { exec unshare "${@:2}" bash -euo pipefail -c "$1"; }

# write_entrance FILE OPTION...: writes a script that runs a program in this process's namespaces.
write_entrance() {
  cat >"$1" <<END
#!/bin/sh
# Once that process has ended, another may have its id.
[ "\$($(command -v readlink) /proc/$$/ns/net)" = "$(readlink /proc/$$/ns/net)" ] || { echo "\$0: it has ended" >&2; exit 125; }
exec $(command -v nsenter) --target $$ ${*:2} -- $(command -v env) --chdir="\$PWD" "\$@"
END
  chmod +x "$1"
}

stay_until_input_ends() {
  echo ready
  cat >/dev/null
  # Or bash would become cat, which reaps no orphans.
  exit
}

new_key() { ssh-keygen -q -t ed25519 -N '' -C '' -f "$1"; }

serve_hub() {
  mkdir "$network/hosts" "$network/subnets"
  write_entrance "$network/enter" --net
  new_key "$network/key"
  cat >"$network/ssh_config" <<END
Include $network/hosts/*/ssh_config
User agent
IdentityFile $network/key
IdentitiesOnly yes
IdentityAgent none
GlobalKnownHostsFile /dev/null
UserKnownHostsFile /dev/null
END
  cat >"$network/ssh" <<END
#!/bin/sh
LD_LIBRARY_PATH='$LD_LIBRARY_PATH' exec '$network/enter' '$unpacked/usr/bin/ssh' -F '$network/ssh_config' "\$@"
END
  chmod +x "$network/ssh"
  stay_until_input_ends
}

# configure_host VARIABLE=VALUE...
configure_host() {
  local variable home helper
  for variable in "$@"; do
    [[ $variable != HOME=* ]] || home=${variable#HOME=}
  done
  mkdir "$host"
  subnet=1
  until mkdir "$network/subnets/$subnet" 2>/dev/null; do subnet=$((subnet + 1)); done
  export subnet

  new_key "$host/key"
  trust
  printf '%s\n' "Host $name" "HostName 10.77.$subnet.2" "HostKeyAlias $name" "UserKnownHostsFile $host/known_hosts" \
    >"$host/ssh_config"

  # Root under another name, so that the scratch folders are its own, and a lock on the real account does not count.
  printf '%s\n' "agent:*:0:0::${home:?HOME must be given}:/bin/bash" "sshd:*:65534:65534::/run/sshd:/bin/false" >"$host/passwd"
  touch "$host/noise"
  echo "[ -z \"\$BASH_EXECUTION_STRING\" ] || $(command -v cat) '$host/noise'" >>"$home/.bashrc"

  cat >"$host/sshd_config" <<END
HostKey $host/key
AuthorizedKeysFile $network/key.pub
AuthenticationMethods publickey
PidFile /run/sshd.pid
StrictModes no
UsePAM no
SetEnv $(printf '"%s" ' "$@")
END
  # Later versions of sshd are several programs.
  for helper in Session Auth; do
    local program=$unpacked/usr/lib/openssh/sshd-${helper,}
    [ ! -e "$program" ] || echo "Sshd${helper}Path $program" >>"$host/sshd_config"
  done
}

# Before the host has its own processes, since it must name the hub's.
connect_host() {
  "$network/enter" ip link add "host$subnet" type veth peer name eth0 netns $$
  "$network/enter" ip address add "10.77.$subnet.1/24" dev "host$subnet"
  "$network/enter" ip link set "host$subnet" up
  ip address add "10.77.$subnet.2/24" dev eth0
  ip link set eth0 up
  ip link set lo up
  write_entrance "$host/enter" --net --uts --mount "--pid=/proc/$$/ns/pid_for_children"
  become serve_host --uts --mount --pid --fork --mount-proc --kill-child
}

# This is the host's first process, so all the others end with it.
serve_host() {
  echo "$name" >/proc/sys/kernel/hostname
  mount --no-mtab --bind "$host/passwd" /etc/passwd
  mount --no-mtab --types tmpfs --options mode=755 tmpfs /run
  mkdir -m 755 /run/sshd
  "$unpacked/usr/sbin/sshd" -D -f "$host/sshd_config" -E "$host/log" </dev/null >&2 &
  # It writes this once it listens.
  until [ -e /run/sshd.pid ]; do
    kill -0 $! || { cat "$host/log" >&2 && exit 1; }
    sleep 0.02
  done
  stay_until_input_ends
}

trust() { echo "$name $(cat "$host/key.pub")" >"$host/known_hosts"; }

export -f become write_entrance stay_until_input_ends new_key serve_hub connect_host serve_host
export network=${2:-}
export name=${3:-}
export host=$network/hosts/$name

case ${1:-} in
  check) unshare --net --uts --mount --pid --fork --mount-proc ip link add near type veth peer name far ;;
  hub) become serve_hub --net ;;
  host)
    configure_host "${@:4}"
    become connect_host --net
    ;;
  cut) "$host/enter" ip link set eth0 down ;;
  restore) "$host/enter" ip link set eth0 up ;;
  forget) : >"$host/known_hosts" ;;
  trust) trust ;;
  noise) printf %s "$4" >"$host/noise" ;;
  *) echo "the top of $0 says how to use it" >&2 && exit 2 ;;
esac

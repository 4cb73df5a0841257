#!/usr/bin/env bash
# Runs a command as root, with the caller's Go toolchain and modules.
# With --possible, it only finds out whether it could, without asking for a password.
# sudo's own variables are removed: they would make iotrace run a test's job as the caller.
set -euo pipefail
if [ "$1" = --possible ]; then
    [ "$(id -u)" = 0 ] || sudo -n true 2>/dev/null
    exit
fi
plain=(env -u SUDO_UID -u SUDO_GID -u SUDO_USER -u SUDO_COMMAND)
[ "$(id -u)" = 0 ] && exec "${plain[@]}" "$@"
exec sudo --preserve-env --set-home "${plain[@]}" "PATH=$PATH:/usr/sbin:/sbin" \
    "GOMODCACHE=$(go env GOMODCACHE)" GOFLAGS=-buildvcs=false "$@"

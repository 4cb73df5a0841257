#!/usr/bin/env bash
# Runs a command as root, with the caller's Go toolchain and modules.
# sudo's own variables are removed: they would make iotrace run a test's job as the caller.
set -euo pipefail
plain=(env -u SUDO_UID -u SUDO_GID -u SUDO_USER -u SUDO_COMMAND)
[ "$(id -u)" = 0 ] && exec "${plain[@]}" "$@"
exec sudo --preserve-env --set-home "${plain[@]}" "PATH=$PATH:/usr/sbin:/sbin" \
    "GOMODCACHE=$(go env GOMODCACHE)" GOFLAGS=-buildvcs=false "$@"

#!/usr/bin/env bash
# Compiles the library for both architectures, and the Go twins of protocol.h.
set -euo pipefail
flags=(-O2 -I. -I../record -Wall -Wextra -Werror -Wno-sign-compare -ffreestanding -fno-strict-aliasing
    -mgeneral-regs-only -fPIC -fvisibility=hidden -fno-stack-protector -fasynchronous-unwind-tables -fno-ident
    -shared -nostdlib -fuse-ld=lld "-Wl,-z,initfirst,-z,now,--hash-style=both,--eh-frame-hdr,--build-id=none")
clang-19 --target=x86_64-linux-gnu "${flags[@]}" -o library_amd64.so iotrace.c amd64.S
clang-19 --target=aarch64-linux-gnu "${flags[@]}" -mno-outline-atomics -o library_arm64.so iotrace.c arm64.S
# The linker's version would make the files differ from one machine to the next.
for library in library_*.so; do llvm-objcopy-19 --remove-section .comment "$library"; done
chmod -x library_*.so

types=$(mktemp)
trap 'rm -f "$types"' EXIT
grep -oE '^(struct|enum) \w+ \{' protocol.h | awk '{ print $1, $2, "a_" $2 ";" }' |
    clang-19 --target=bpfel -g -I../record -include protocol.h -x c -c -o "$types" -
go run ../internal/generate protocol "$types" protocol.go

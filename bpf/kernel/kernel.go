// Package kernel holds iotrace's BPF programs, compiled for amd64 and arm64. Their
// maps and records are private to the loader, and may change in any release.
package kernel

import "github.com/cilium/ebpf"

//go:generate go tool bpf2go -cc clang-19 -strip llvm-strip-19 -target amd64,arm64 -no-global-types programs iotrace.c -- -I. -I../record -mcpu=v3 -Wall -Wextra -Werror -Wno-sign-compare
//go:generate go run ../internal/generate records programs_x86_bpfel.o ../../loader/internal/records/records.go

// Load parses the programs for this architecture.
func Load() (*ebpf.CollectionSpec, error) { return loadPrograms() }

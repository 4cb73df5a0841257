// Package bpf holds the C that records calls. Folder record has the logic, which is portable. Folders kernel and
// native each put a platform beneath it, and hold the result compiled for amd64 and arm64.
package bpf

//go:generate go run ./internal/generate header ../symbols/catalog/row.go record/catalog.h

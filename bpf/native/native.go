// Package native holds the library that records calls from inside a process, compiled for amd64 and arm64, and the
// types that it shares with the tracer. They are private to the loader, and may change in any release.
package native

import (
	"debug/elf"
	"strings"
	"sync"
)

//go:generate ./build.sh

// Parsed gives the library's headers, and its symbols by name. They are shared, so nothing may change them.
var Parsed = sync.OnceValues(func() (*elf.File, map[string]elf.Symbol) {
	file, _ := elf.NewFile(strings.NewReader(Library)) // It is part of this program, and has symbols.
	all, _ := file.Symbols()
	symbols := map[string]elf.Symbol{}
	for _, symbol := range all {
		symbols[symbol.Name] = symbol
	}
	return file, symbols
})

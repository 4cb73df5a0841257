package symbols

import (
	"bytes"
	"encoding/binary"
	"os"
	"strings"
)

// A loaderCache maps a library's name to its files, for all architectures.
type loaderCache map[string][]string

// readLoaderCache reads ldconfig's format 1.1, which may follow the older one.
func readLoaderCache(path string) loaderCache {
	const magic, headerSize, entrySize = "glibc-ld.so.cache1.1", 48, 24
	data, _ := os.ReadFile(path)
	start := bytes.Index(data, []byte(magic))
	if start < 0 || len(data)-start < headerSize {
		return nil
	}
	data = data[start:]
	all, order := string(data), binary.NativeEndian
	text := func(offset []byte) string {
		value, _, _ := strings.Cut(all[min(int(order.Uint32(offset)), len(all)):], "\x00")
		return value
	}
	cache := loaderCache{}
	entries := data[headerSize:]
	for count := order.Uint32(data[len(magic):]); count > 0 && len(entries) >= entrySize; count-- {
		// Builds for particular processors are left out, as the choice is the loader's.
		if name := text(entries[4:]); order.Uint64(entries[16:]) == 0 {
			cache[name] = append(cache[name], text(entries[8:]))
		}
		entries = entries[entrySize:]
	}
	return cache
}

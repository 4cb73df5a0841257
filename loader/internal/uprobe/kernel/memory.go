package kernel

import (
	"maps"
	"slices"
)

// Memory is what the maps take. Before Linux 6.4 it is what they could take when full.
func (k *Kernel) Memory() (bytes int64) {
	for _, table := range append(slices.Collect(maps.Values(k.collection.Maps)), k.moreRows.Load()) {
		if table == nil {
			continue
		}
		if info, err := table.Info(); err == nil {
			size, _ := info.Memlock()
			bytes += int64(size)
		}
	}
	return bytes
}

package names

import (
	"hash/maphash"

	"iotrace/loader/internal/records"
)

// systemMark is NAME_SYSTEM, the bit that marks the system's settings.
const systemMark = 512

var seed = maphash.MakeSeed()

// Learn returns an id for a name that the loader has found by itself. It is a
// file's as the kernel would spell it, or an object's full path.
func (t *Table) Learn(form uint32, text string) uint64 {
	name := entry{form: form, text: text}
	id := maphash.Comparable(seed, name)&^systemMark | records.NameFirst
	t.entries[id] = name
	return id
}

package names

import (
	"hash/maphash"

	"iotrace/loader/internal/records"
)

// systemMark is NAME_SYSTEM, the bit that marks the system's settings.
const systemMark = 512

var seed = maphash.MakeSeed()

// Note returns an id and a note for a name that an engine has found by itself. It is a
// file's as the kernel would spell it, or an object's full path.
func Note(form uint32, text string) (id uint64, note []byte) {
	id = maphash.Comparable(seed, entry{form: form, text: text})&^systemMark | records.NameFirst
	head := records.NameHead{Kind: records.NoteName, Form: form, Id: id, Length: uint32(len(text))}
	return id, append(records.Encode(&head), text...)
}

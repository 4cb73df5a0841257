package code

import (
	"bytes"

	"iotrace/symbols/internal/elffile"
)

// GoEntry is Entry for a Go function. That starts again from the top after its
// stack has grown, so the place that runs once is past the check of the stack.
func (r *Reader) GoEntry(function elffile.Range) (Entry, bool) {
	// leaR12 starts the check for a larger frame.
	const leaR12, maxCheckLength = "\x4c\x8d", 8
	f, err := r.sweep(function)
	if err != nil || !r.x86 || !r.Loops(function, function.Start) {
		return r.Entry(function)
	}
	for index, i := range f.instructions[:min(len(f.instructions), maxCheckLength)] {
		if index > 0 && f.instructions[index-1].flow == conditionalJump && i.emulated && i.flow == onward {
			return Entry{i.address, true}, true
		}
		if i.flow != conditionalJump && !keepsEntryState(f.bytes(i)) && !bytes.HasPrefix(f.bytes(i), []byte(leaR12)) {
			break
		}
	}
	return r.Entry(function)
}

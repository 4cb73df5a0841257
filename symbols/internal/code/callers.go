package code

import (
	"encoding/binary"
	"slices"

	"iotrace/symbols/internal/elffile"
)

// IsCalled reports whether the text, outside the excepted ranges, seems to hold
// a direct call or long jump to the target. It tries every position instead of
// decoding, so it may rarely err towards yes.
func (r *Reader) IsCalled(target uint64, text elffile.Range, except ...elffile.Range) bool {
	const chunkSize, longBranchSize = 1 << 20, 5
	for start := text.Start; start < text.End && r.budget >= chunkSize; start += chunkSize {
		code, _ := r.image.Read(start, chunkSize+longBranchSize-1)
		r.budget -= min(r.budget, uint64(len(code))/8)
		for at := 0; at+longBranchSize <= len(code); at++ {
			address, found := start+uint64(at), false
			if r.x86 {
				found = code[at]&^1 == 0xe8 &&
					address+longBranchSize+uint64(int32(binary.LittleEndian.Uint32(code[at+1:]))) == target
			} else if i, ok := decodeARM64(code[at:], address); ok {
				found = i.target == target
			}
			if found && !slices.ContainsFunc(except, func(r elffile.Range) bool { return r.Contains(address) }) {
				return true
			}
		}
	}
	return false
}

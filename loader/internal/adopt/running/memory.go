package running

import (
	"bytes"
	"encoding/binary"
	"math"
	"os"
)

// Read copies memory, and returns how much of it there was.
func (p *Process) Read(address uint64, into []byte) int {
	if p.memory == nil {
		p.memory, _ = os.Open(p.path("mem")) // Reading a nil file fails too.
	}
	if address == 0 || address > math.MaxInt64 {
		return 0
	}
	count, _ := p.memory.ReadAt(into, int64(address))
	return count
}

// Word returns the word at an address, or 0.
func (p *Process) Word(address uint64) uint64 { return p.Words(address, 1)[0] }

// Words returns count words, with zeros for those that cannot be read.
func (p *Process) Words(address uint64, count int) []uint64 {
	raw, words := make([]byte, 8*count), make([]uint64, count)
	p.Read(address, raw)
	for i := range words {
		words[i] = binary.NativeEndian.Uint64(raw[8*i:])
	}
	return words
}

// String returns the C string at an address, or "".
func (p *Process) String(address uint64) string {
	var raw [4096]byte
	if text, _, ended := bytes.Cut(raw[:p.Read(address, raw[:])], []byte{0}); ended {
		return string(text)
	}
	return ""
}

// Package records holds the Go forms of the types that the engines' C shares with the tracer.
package records

import "unsafe"

// Decode copies a record out of a ring. A shortened one is padded with zeros.
func Decode[T any](raw []byte) (record T) {
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&record)), unsafe.Sizeof(record)), raw)
	return record
}

// Encode gives the bytes of a record, which it does not copy.
func Encode[T any](record *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(record)), unsafe.Sizeof(*record))
}

// Cookie packs a site as the programs read it.
func (s Site) Cookie() uint64 {
	return uint64(s.Function) | uint64(s.Library)<<16 | uint64(s.Kind)<<24 | uint64(s.Address)<<32
}

package darshan

import "encoding/binary"

// recordID is Bob Jenkins's lookup8 hash of a name, which is Darshan's ID for it,
// so that tools can match a file across logs from either source.
func recordID(name string) uint64 {
	const (
		block       = 24
		goldenRatio = 0x9e3779b97f4a7c13
	)
	state := [3]uint64{2: goldenRatio}
	padded := append([]byte(name), make([]byte, block-len(name)%block)...)
	for rest := padded; len(rest) > 0; rest = rest[block:] {
		third := binary.LittleEndian.Uint64(rest[16:])
		if len(rest) == block {
			third = third<<8 + uint64(len(name))
		}
		state[0] += binary.LittleEndian.Uint64(rest)
		state[1] += binary.LittleEndian.Uint64(rest[8:])
		state[2] += third
		for _, shifts := range [][3]int{{43, 9, 8}, {38, 23, 5}, {35, 49, 11}, {12, 18, 22}} {
			state[0] = (state[0] - state[1] - state[2]) ^ state[2]>>shifts[0]
			state[1] = (state[1] - state[2] - state[0]) ^ state[0]<<shifts[1]
			state[2] = (state[2] - state[0] - state[1]) ^ state[1]>>shifts[2]
		}
	}
	return state[2]
}

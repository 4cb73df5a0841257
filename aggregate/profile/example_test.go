package profile_test

import (
	"fmt"
	"log"

	"iotrace/aggregate/profile"
)

// This prints what each rank wrote through HDF5.
func Example() {
	stored, err := profile.Open("../../testdata/profiles/checkpoint-v1.iotrace")
	if err != nil {
		log.Fatal(err)
	}
	var calls, bytes [4]int64
	for part, err := range stored.Parts() {
		if err != nil {
			log.Fatal(err)
		}
		for _, process := range part.Processes {
			for _, row := range process.Rows {
				if part.Functions[part.Paths[row.Path].Function].Family == "H5Dwrite" {
					calls[process.Rank] += row.Calls
					bytes[process.Rank] += row.Bytes
				}
			}
		}
	}
	for rank := range calls {
		fmt.Printf("rank %d: %d calls, %d bytes\n", rank, calls[rank], bytes[rank])
	}
	// Output:
	// rank 0: 6 calls, 49152 bytes
	// rank 1: 6 calls, 49152 bytes
	// rank 2: 6 calls, 49152 bytes
	// rank 3: 6 calls, 49152 bytes
}

// Command cgo calls HDF5 from goroutines whose stacks grow and are scanned meanwhile.
package main

/*
#cgo CFLAGS: -I/usr/include/hdf5/serial
#cgo LDFLAGS: -lhdf5_serial
#include <hdf5.h>
static hid_t create(void) { return H5Fcreate("go.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT); }
*/
import "C"

import (
	"fmt"
	"runtime"
	"sync"
)

//go:noinline
func deepen(levels int) int {
	var padding [512]byte
	if levels == 0 {
		runtime.GC()
		return 0
	}
	return deepen(levels-1) + int(padding[levels%len(padding)])
}

//go:noinline
func save(file C.hid_t, levels int) {
	deepen(levels)
	if C.H5Fflush(file, C.H5F_SCOPE_LOCAL) < 0 {
		panic("H5Fflush failed")
	}
}

func main() {
	file := C.create()
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for i := range 10 {
				save(file, 100*i)
			}
		})
	}
	group.Wait()
	fmt.Println("finished")
}

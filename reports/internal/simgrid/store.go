package simgrid

import (
	"fmt"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// mapSteps returns room for steps in a temporary file. Matching visits them in no
// single order, and in memory they would take 56 MB for each million calls.
func mapSteps(count int) (steps []step, release func(), err error) {
	memory, err := mapTemporary(max(count, 1) * int(unsafe.Sizeof(step{})))
	if err != nil {
		return nil, nil, fmt.Errorf("hold %d calls in a temporary file: %w; set TMPDIR to a folder with room",
			count, err)
	}
	stop := make(chan struct{})
	go func() {
		for trim := time.Tick(10 * time.Millisecond); ; {
			select {
			case <-trim:
				// The pages keep their contents in the file, and come back when touched.
				_ = unix.Madvise(memory, unix.MADV_DONTNEED)
			case <-stop:
				_ = unix.Munmap(memory) // It is a whole mapping.
				return
			}
		}
	}()
	return unsafe.Slice((*step)(unsafe.Pointer(&memory[0])), count), func() { close(stop) }, nil
}

func mapTemporary(size int) ([]byte, error) {
	file, err := os.CreateTemp("", "iotrace-steps-")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	err = os.Remove(file.Name())
	// With holes in the file, a full disk would be a SIGBUS and no error.
	zeros := make([]byte, 64<<10)
	for written := 0; err == nil && written < size; written += len(zeros) {
		_, err = file.Write(zeros)
	}
	if err != nil {
		return nil, err
	}
	return unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
}

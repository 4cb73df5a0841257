package loader

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// checkDescriptors comes first, as loading without descriptors fails with errors that blame the kernel.
func checkDescriptors() error {
	const fewest = 100
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err == nil && limit.Max < fewest {
		return fmt.Errorf("tracing needs %d open files, and the hard limit is %d; raise ulimit -n", fewest, limit.Max)
	}
	return nil
}

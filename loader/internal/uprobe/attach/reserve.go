package attach

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// CheckReserve refuses to keep one of the last descriptors, which ending a trace and saving its profile need.
// The kernel gives out the lowest free number, so the number tells how many are taken.
func CheckReserve(descriptor int) error {
	const reserved = 24
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err == nil && uint64(descriptor+reserved) >= limit.Cur {
		return fmt.Errorf("iotrace may open only %d files; raise ulimit -n", limit.Cur)
	}
	return nil
}

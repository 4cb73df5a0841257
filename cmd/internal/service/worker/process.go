package worker

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// ownProcess returns the pid, as the service sees it, of the process behind a
// pidfd, if the kernel would let the user inspect it. That leaves out other
// users' processes, setuid ones, and those that have made themselves private.
// The loader checks again as it adopts the pid, in case it has been reused.
func ownProcess(pidfd *os.File) (pid int, err error) {
	if pidfd == nil {
		return 0, errors.New("the request names no process")
	}
	info, err := os.ReadFile(fmt.Sprint("/proc/self/fdinfo/", pidfd.Fd()))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(info), "\nPid:\t")
	number, _, _ := strings.Cut(rest, "\n")
	if pid, err = strconv.Atoi(number); err != nil {
		return 0, errors.New("the request's descriptor is no pidfd")
	}
	asUser(func() {
		if err = unix.PidfdSendSignal(int(pidfd.Fd()), 0, nil, 0); err == nil {
			_, err = os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
		}
	})
	switch {
	case errors.Is(err, os.ErrPermission):
		return 0, fmt.Errorf("process %d is another user's or privileged (%w); only root can trace it", pid, os.ErrPermission)
	case err != nil:
		return 0, os.ErrProcessDone
	}
	return pid, nil
}

// sharesRoot is false for a process in a container or chroot, whose names mean other files here.
func sharesRoot(pid int) bool {
	theirs, theirFault := os.Stat(fmt.Sprintf("/proc/%d/root", pid))
	ours, ourFault := os.Stat("/")
	return theirFault == nil && ourFault == nil && os.SameFile(theirs, ours)
}

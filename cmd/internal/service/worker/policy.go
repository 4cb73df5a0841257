package worker

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"iotrace/cmd/internal/service/protocol"
	"iotrace/internal/linux"
	"iotrace/loader"
)

const maxRegions, maxRegionName, defaultMaxRows = 64, 1024, 1 << 20

// A Policy is what the admin allows each trace.
type Policy struct {
	// Method, unless it is empty, replaces the caller's choice.
	Method        string
	NeedsSysAdmin bool
	// SharesProbes lets a client have its library probes set node-wide.
	SharesProbes bool
	// MaxRows is 0 for the loader's default.
	MaxRows        uint32
	ReportsMetrics bool
}

// confine returns the options that a caller gets.
func (p Policy) confine(asked *protocol.Options) (options loader.Options, err error) {
	if asked == nil {
		return options, errors.New("the request has no options")
	}
	options = loader.Options{
		Layers: asked.Layers, Regions: asked.Regions, Method: asked.Method,
		Isolate: asked.Isolate, AllFiles: asked.AllFiles,
		MessageSlotBytes: asked.MessageSlotBytes, MaxRows: asked.MaxRows, MaxOverhead: asked.MaxOverhead,
	}
	switch limit := cmp.Or(p.MaxRows, defaultMaxRows); {
	case len(options.Regions) > maxRegions,
		slices.ContainsFunc(options.Regions, func(name string) bool { return len(name) > maxRegionName }):
		return options, fmt.Errorf("the service takes up to %d regions of %d bytes each; use a pattern with *",
			maxRegions, maxRegionName)
	case options.MaxRows > limit:
		return options,
			fmt.Errorf("the service allows up to %d rows; lower --max-rows, or ask an admin to raise its own", limit)
	case options.MessageSlotBytes < 0, options.MaxOverhead < 0, options.MaxOverhead > 1:
		return options, errors.New("--bytes-per-slot and --max-overhead cannot be negative, nor the latter over 100%")
	}
	forcesMethod := options.Method != "" && options.Method != "auto"
	options.Isolate = options.Isolate || !p.SharesProbes || len(options.Regions) > 0 || forcesMethod
	options.Method, options.MaxRows = cmp.Or(p.Method, options.Method), cmp.Or(options.MaxRows, p.MaxRows)
	options.EndAtPrivilegedExec, options.AsUser = true, asUser
	return options, nil
}

// ownProcess returns the pid, as the service sees it, of the process behind a
// pidfd, if the kernel would let the user inspect it. That leaves out other
// users' processes, setuid ones, and those that have made themselves private.
// The loader checks again as it adopts the pid, in case it has been reused.
func ownProcess(pidfd *os.File) (pid int, err error) {
	if pidfd == nil {
		return 0, errors.New("the request names no process")
	}
	if pid, err = strconv.Atoi(linux.ReadFields(fmt.Sprint("/proc/self/fdinfo/", pidfd.Fd()))["Pid"]); err != nil {
		return 0, errors.New("the request's descriptor is not a pidfd")
	}
	asUser(func() {
		if err = unix.PidfdSendSignal(int(pidfd.Fd()), 0, nil, 0); err == nil {
			_, err = os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
		}
	})
	switch {
	case errors.Is(err, os.ErrPermission):
		return 0,
			fmt.Errorf("process %d is another user's or privileged (%w); only root can trace it", pid, os.ErrPermission)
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

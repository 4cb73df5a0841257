package worker

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// maxMemory bounds what a hostile ELF file or a vast job can make one worker use.
const maxMemory = 4 << 30

// A User is whom a worker works for.
type User struct {
	UID, GID int
	Groups   []int
}

type capabilities [2]unix.CapUserData

func (c *capabilities) apply() error {
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &c[0])
}

// becomeUser changes this thread, and runs the program anew so that it is the
// only one. The service does not do so while it forks, as the user could then
// stop a child that the service's Go runtime is waiting for.
func becomeUser(settings Settings) error {
	runtime.LockOSThread()
	user := settings.User
	kept := []uintptr{unix.CAP_BPF, unix.CAP_PERFMON}
	if settings.Policy.NeedsSysAdmin {
		kept = append(kept, unix.CAP_SYS_ADMIN)
	}
	var sets capabilities
	for _, capability := range kept {
		set := &sets[capability/32]
		set.Permitted |= 1 << (capability % 32)
		set.Effective, set.Inheritable = set.Permitted, set.Permitted
	}
	setIDs := func(call uintptr, id int) error {
		if _, _, errno := unix.RawSyscall(call, uintptr(id), uintptr(id), uintptr(id)); errno != 0 {
			return errno
		}
		return nil
	}
	err := errors.Join(
		unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}),
		unix.Setrlimit(unix.RLIMIT_DATA, &unix.Rlimit{Cur: maxMemory, Max: maxMemory}),
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), unix.Prctl(unix.PR_SET_KEEPCAPS, 1, 0, 0, 0),
		unix.Setgroups(user.Groups), setIDs(unix.SYS_SETRESGID, user.GID), setIDs(unix.SYS_SETRESUID, user.UID),
		sets.apply(),
	)
	for _, capability := range kept {
		err = errors.Join(err, unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_RAISE, capability, 0, 0))
	}
	// To the kernel, an id of -1 means no change.
	if err != nil || unix.Geteuid() != user.UID || unix.Getegid() != user.GID || user.UID == 0 {
		return errors.Join(errors.New("cannot become the user"), err)
	}
	return fmt.Errorf("cannot run iotrace as the user: %w",
		syscall.Exec("/proc/self/exe", []string{UserRole, os.Args[1]}, os.Environ()))
}

// asUser sets aside the capabilities that open more than the user could, such
// as other processes' maps in /proc. CAP_BPF opens no file, and work may read a map.
func asUser(work func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var full capabilities
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &full[0])
	lowered := full
	lowered[0].Effective = 0
	lowered[1].Effective &= 1 << (unix.CAP_BPF % 32)
	if err := errors.Join(err, lowered.apply()); err != nil {
		panic(err)
	}
	defer full.apply() //nolint:errcheck // They are all still permitted.
	work()
}

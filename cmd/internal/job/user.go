package job

import (
	"os"
	"os/user"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"iotrace/internal/launchers"
	"iotrace/internal/linux"
)

// A User is someone other than root on whose behalf root works. The nil User is this process's own.
type User struct {
	UID, GID int
	Groups   []int
}

// Caller returns the user who ran iotrace through sudo, or nil.
func Caller() *User {
	uid, uidErr := strconv.Atoi(os.Getenv("SUDO_UID"))
	gid, gidErr := strconv.Atoi(os.Getenv("SUDO_GID"))
	if os.Geteuid() != 0 || uidErr != nil || gidErr != nil || uid == 0 {
		return nil
	}
	caller := &User{UID: uid, GID: gid, Groups: []int{gid}}
	// A static program cannot ask a directory service, but the caller's shell has the answer.
	if groups, ok := groupsOfAncestor(uid); ok {
		caller.Groups = groups
	} else if account, err := user.LookupId(strconv.Itoa(uid)); err == nil {
		ids, _ := account.GroupIds() // The primary group is known anyway.
		caller.Groups = append(caller.Groups, numbers(ids)...)
	}
	caller.Groups = slices.Compact(slices.Sorted(slices.Values(caller.Groups)))
	return caller
}

func numbers(texts []string) (list []int) {
	for _, text := range texts {
		if number, err := strconv.Atoi(text); err == nil {
			list = append(list, number)
		}
	}
	return list
}

func groupsOfAncestor(uid int) ([]int, bool) {
	for process := range launchers.Ancestors {
		if status, err := process.NewStatus(); err == nil && status.UIDs[1] == uint64(uid) {
			groups, found := linux.Status(process.PID)["Groups"]
			return numbers(strings.Fields(groups)), found
		}
	}
	return nil, false
}

// Environment is the one that the user had. Sudo removes PATH, LD_LIBRARY_PATH
// and whatever else a job needs, but still holds them in its own process.
func (u *User) Environment() []string {
	current := os.Environ()
	if hasFileCapabilities() {
		// The Go runtime has put this in.
		current = slices.DeleteFunc(current, func(entry string) bool { return entry == "GOTRACEBACK=none" })
	}
	if u == nil {
		return current
	}
	var original []string
	for process := range launchers.Ancestors {
		if name, _ := process.Comm(); name == "sudo" {
			original, _ = process.Environ() // Without it the job gets what sudo left.
			break
		}
	}
	if len(original) == 0 {
		return current
	}
	for _, entry := range current {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "SUDO_") ||
			slices.Contains([]string{"HOME", "USER", "LOGNAME", "MAIL", "SHELL", "PATH", "TERM"}, name) {
			continue
		}
		at := slices.IndexFunc(original, func(other string) bool { return strings.HasPrefix(other, name+"=") })
		if at >= 0 {
			original[at] = entry
		} else {
			original = append(original, entry)
		}
	}
	return original
}

func hasFileCapabilities() bool {
	const secureExecution = 23
	vector, _ := unix.Auxv()
	return slices.Contains(vector, [2]uintptr{secureExecution, 1})
}

// Attributes make a new process the user's.
func (u *User) Attributes() *syscall.SysProcAttr {
	if u == nil {
		return nil
	}
	credential := &syscall.Credential{Uid: uint32(u.UID), Gid: uint32(u.GID)}
	for _, group := range u.Groups {
		credential.Groups = append(credential.Groups, uint32(group))
	}
	return &syscall.SysProcAttr{Credential: credential}
}

// Do runs work with the user's access to files, and makes new files the user's.
// That also serves a network file system that refuses root. It does not cover
// the goroutines that work starts.
func (u *User) Do(work func()) {
	if u == nil {
		work()
		return
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	groups, _ := unix.Getgroups()
	// These calls change one thread only, and do not fail for root.
	_ = unix.Setgroups(u.Groups)
	gid, _ := unix.SetfsgidRetGid(u.GID)
	uid, _ := unix.SetfsuidRetUid(u.UID)
	defer func() {
		_ = unix.Setfsuid(uid)
		_ = unix.Setfsgid(gid)
		_ = unix.Setgroups(groups)
	}()
	work()
}

package catalog

import (
	"fmt"

	"iotrace/aggregate/profile"
)

// absent is the number of a system call that an architecture lacks.
const absent = -1

// posixRows holds all system calls on files and folders. It leaves out those that administer mounts, quotas and swap.
func posixRows() []Function {
	t := &table{base: Function{Layer: profile.LayerPOSIX, Handles: HandlesDescriptor, Result: ResultNegativeLong}}
	named := func(op string, effect Effect, args Args) Function {
		return Function{Op: op, Flags: FlagFileName, Effect: effect, Args: args}
	}
	onPath := Args{Name: 1}
	transfer := func(op string, offset uint8) Function {
		return Function{Op: op, Size: SizeResult, Args: Args{Handle: 1, Count: 3, Offset: offset}}
	}
	vectored := func(op string, offset uint8) Function {
		return transfer(op, 0).with(EffectNone, Args{Handle: 1, List: 2, Count: 3, Offset: offset})
	}
	// A copy counts as a write to its destination or, if that is no file, as a read of its source.
	// Two variants follow it: that read, and the source's side of a copy between files.
	copies := func(args Args) Function {
		return Function{Op: "write", Flags: FlagOffsetPointer, Size: SizeResult, Args: args}
	}
	byPath := func(op string) Function { return named(op, EffectNone, onPath) }
	byFolder := func(op string) Function { return named(op, EffectNone, onName) }
	byDescriptor := func(op string) Function { return Function{Op: op, Args: onHandle} }
	watch := func(effect Effect, args Args) Function {
		return Function{Flags: FlagSilent | FlagEntryOnly, Effect: effect, Args: args}
	}
	for _, call := range []struct {
		name         string
		amd64, arm64 int
		row          Function
	}{
		{"open", 2, absent, named("open", EffectOpen, onPath)},
		{"creat", 85, absent, named("open", EffectOpen, onPath)},
		{"openat", 257, 56, named("open", EffectOpen, onName)},
		{"openat2", 437, 437, named("open", EffectOpen, onName)},
		{"close", 3, 57, closer()},
		{"read", 0, 63, transfer("read", 0)},
		{"readv", 19, 65, vectored("read", 0)},
		{"pread64", 17, 67, transfer("read", 4)},
		{"preadv", 295, 69, vectored("read", 4)},
		{"preadv2", 327, 286, vectored("read", 4)},
		{"write", 1, 64, transfer("write", 0)},
		{"writev", 20, 66, vectored("write", 0)},
		{"pwrite64", 18, 68, transfer("write", 4)},
		{"pwritev", 296, 70, vectored("write", 4)},
		{"pwritev2", 328, 287, vectored("write", 4)},
		{"copy_file_range", 326, 285, copies(Args{Other: 1, Handle: 3, Offset: 4})},
		{"splice", 275, 76, copies(Args{Other: 1, Handle: 3, Offset: 4})},
		{"sendfile", 40, 71, copies(Args{Handle: 1, Other: 2})},
		{"lseek", 8, 62, byDescriptor("seek")},
		{"stat", 4, absent, byPath("stat")},
		{"lstat", 6, absent, byPath("stat")},
		{"fstat", 5, 80, byDescriptor("stat")},
		{"newfstatat", 262, 79, byFolder("stat")},
		{"statx", 332, 291, byFolder("stat")},
		{"statfs", 137, 43, byPath("stat")},
		{"getdents64", 217, 61, byDescriptor("stat")},
		{"fsync", 74, 82, byDescriptor("sync")},
		{"fdatasync", 75, 83, byDescriptor("sync")},
		{"sync_file_range", 277, 84, byDescriptor("sync")},
		{"syncfs", 306, 267, byDescriptor("sync")},
		{"sync", 162, 81, Function{Op: "sync"}},
		{"truncate", 76, 45, byPath("truncate")},
		{"ftruncate", 77, 46, byDescriptor("truncate")},
		{"fallocate", 285, 47, byDescriptor("truncate")},
		{"msync", 26, 227, Function{Op: "sync", Effect: EffectSyncMapping, Args: Args{Key: 3}}},
		{"flock", 73, 32, byDescriptor("lock")},
		{"fcntl", 72, 25, Function{Op: "lock", Effect: EffectLock, Args: Args{Handle: 1, Key: 2}}},
		{"ioctl", 16, 29, Function{Effect: EffectControl, Args: Args{Handle: 1, Key: 2}}},
		{"rename", 82, absent, named("other", EffectRename, Args{Name: 1, List: 2})},
		{"renameat", 264, 38, named("other", EffectRename, Args{Handle: 1, Name: 2, Other: 3, List: 4})},
		{"renameat2", 316, 276, named("other", EffectRename, Args{Handle: 1, Name: 2, Other: 3, List: 4, Key: 5})},
		{"link", 86, absent, named("other", EffectNone, Args{Name: 2})},
		{"linkat", 265, 37, named("other", EffectNone, Args{Handle: 3, Name: 4})},
		{"symlink", 88, absent, named("other", EffectSymlink, Args{Name: 2})},
		{"symlinkat", 266, 36, named("other", EffectSymlink, Args{Handle: 2, Name: 3})},
		{"open_by_handle_at", 304, 265, Function{Op: "open", Effect: EffectOpen}},
		{"name_to_handle_at", 303, 264, byFolder("stat")},
		{"fstatfs", 138, 44, byDescriptor("stat")},
		{"getdents", 78, absent, byDescriptor("stat")},
		{"access", 21, absent, byPath("stat")},
		{"faccessat", 269, 48, byFolder("stat")},
		{"faccessat2", 439, 439, byFolder("stat")},
		{"readlink", 89, absent, byPath("stat")},
		{"readlinkat", 267, 78, byFolder("stat")},
		{"cachestat", 451, 451, byDescriptor("stat")},
		{"getxattr", 191, 8, byPath("stat")},
		{"lgetxattr", 192, 9, byPath("stat")},
		{"fgetxattr", 193, 10, byDescriptor("stat")},
		{"getxattrat", 464, 464, byFolder("stat")},
		{"listxattr", 194, 11, byPath("stat")},
		{"llistxattr", 195, 12, byPath("stat")},
		{"flistxattr", 196, 13, byDescriptor("stat")},
		{"listxattrat", 465, 465, byFolder("stat")},
		{"file_getattr", 468, 468, byFolder("stat")},
		{"file_setattr", 469, 469, byFolder("other")},
		{"setxattr", 188, 5, byPath("other")},
		{"lsetxattr", 189, 6, byPath("other")},
		{"fsetxattr", 190, 7, byDescriptor("other")},
		{"setxattrat", 463, 463, byFolder("other")},
		{"removexattr", 197, 14, byPath("other")},
		{"lremovexattr", 198, 15, byPath("other")},
		{"fremovexattr", 199, 16, byDescriptor("other")},
		{"removexattrat", 466, 466, byFolder("other")},
		{"chmod", 90, absent, byPath("other")},
		{"fchmod", 91, 52, byDescriptor("other")},
		{"fchmodat", 268, 53, byFolder("other")},
		{"fchmodat2", 452, 452, byFolder("other")},
		{"chown", 92, absent, byPath("other")},
		{"lchown", 94, absent, byPath("other")},
		{"fchown", 93, 55, byDescriptor("other")},
		{"fchownat", 260, 54, byFolder("other")},
		{"utime", 132, absent, byPath("other")},
		{"utimes", 235, absent, byPath("other")},
		{"futimesat", 261, absent, byFolder("other")},
		{"utimensat", 280, 88, byFolder("other")},
		{"mknod", 133, absent, byPath("other")},
		{"mknodat", 259, 33, byFolder("other")},
		{"chdir", 80, 49, byPath("other")},
		{"fchdir", 81, 50, byDescriptor("other")},
		{"readahead", 187, 213, byDescriptor("other")},
		{"fadvise64", 221, 223, byDescriptor("other")},
		{"unlink", 87, absent, byPath("delete")},
		{"unlinkat", 263, 35, byFolder("delete")},
		{"mkdir", 83, absent, byPath("other")},
		{"mkdirat", 258, 34, byFolder("other")},
		{"rmdir", 84, absent, byPath("delete")},
		{"mmap", 9, 222, Function{Op: "map", Effect: EffectMap, Size: SizeUnknown,
			Args: Args{Count: 2, Key: 3, Color: 4, Handle: 5}}},
		{"wait4", 61, 260, watch(EffectWaitChild, Args{Key: 3})},
		{"waitid", 247, 95, watch(EffectWaitChild, Args{Key: 4})},
		{"setpgid", 109, 154, watch(EffectGroupChild, Args{Key: 1})},
	} {
		call.row.Numbers = map[string]int{"amd64": call.amd64}
		if call.arm64 != absent {
			call.row.Numbers["arm64"] = call.arm64
		}
		t.add(call.name, call.row)
		if call.row.Flags&FlagOffsetPointer != 0 {
			t.variant(1, call.name+" (from a file)")
			t.rows[len(t.rows)-1].Op = "read"
			t.variant(1, call.name+" (source)")
			source := &t.rows[len(t.rows)-1]
			source.Name, source.Flags = source.Family, source.Flags|FlagSource
		}
	}
	return t.rows
}

// queueRows holds the system calls of io_uring and Linux AIO, and the work that no call holds: their requests, and
// the page faults of mapped files.
func queueRows() []Function {
	t := &table{base: Function{Layer: profile.LayerPOSIX, Handles: HandlesDescriptor, Result: ResultNegativeLong}}
	call := func(name string, amd64, arm64 int, row Function) {
		row.Numbers = map[string]int{"amd64": amd64, "arm64": arm64}
		t.add(name, row)
	}
	collect := Function{Op: "wait", Effect: EffectCollect, Args: Args{Other: 1, List: 4}}
	call("io_submit", 209, 2, Function{Op: "wait", Effect: EffectSubmit, Args: Args{Other: 1, Count: 2, List: 3}})
	call("io_getevents", 208, 4, collect)
	call("io_pgetevents", 333, 292, collect)
	call("io_destroy", 207, 1, Function{Op: "wait", Effect: EffectCollect, Args: Args{Other: 1}})
	call("io_uring_enter", 426, 426,
		Function{Op: "wait", Effect: EffectEnterRing, Args: Args{Other: 1, Count: 2, Color: 4}})
	call("io_uring_setup", 425, 425, Function{Flags: FlagSilent | FlagEntryOnly, Effect: EffectSetUpRing})

	// These follow io_uring_setup in the order of enum activity in bpf/record/queues.h.
	add := func(family, format string, ops ...string) {
		for _, op := range ops {
			row := t.complete(fmt.Sprintf(format, op), Function{Family: family, Op: op})
			row.Symbols = nil
			t.rows = append(t.rows, row)
		}
	}
	add(profile.FamilyRequest, "io_uring %s", "read", "write", "sync", "truncate")
	add(profile.FamilyRequest, "aio %s", "read", "write", "sync")
	add(profile.FamilyPageFault, "page fault (%s)", "read", "write")
	add(profile.FamilyPageFault, "major page fault (%s)", "read", "write")
	return t.rows
}

package catalog

// absent is the number of a system call that an architecture lacks.
const absent = -1

func posixRows() []Function {
	t := &table{base: Function{Layer: "posix", Handles: HandlesDescriptor, Result: ResultNegativeLong}}
	named := func(op string, effect Effect, args Args) Function {
		return Function{Op: op, Flags: FlagFileName, Effect: effect, Args: args}
	}
	onPath := Args{Name: 1}
	transfer := func(op string, offset uint8) Function {
		return Function{Op: op, Size: SizeResult, Args: Args{Handle: 1, Offset: offset}}
	}
	// A copy is booked as a write to its destination or, if that is no file, to its source.
	copies := func(args Args) Function {
		return Function{Op: "write", Flags: FlagOffsetPointer, Size: SizeResult, Args: args}
	}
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
		{"readv", 19, 65, transfer("read", 0)},
		{"pread64", 17, 67, transfer("read", 4)},
		{"preadv", 295, 69, transfer("read", 4)},
		{"preadv2", 327, 286, transfer("read", 4)},
		{"write", 1, 64, transfer("write", 0)},
		{"writev", 20, 66, transfer("write", 0)},
		{"pwrite64", 18, 68, transfer("write", 4)},
		{"pwritev", 296, 70, transfer("write", 4)},
		{"pwritev2", 328, 287, transfer("write", 4)},
		{"copy_file_range", 326, 285, copies(Args{Other: 1, Handle: 3, Offset: 4})},
		{"splice", 275, 76, copies(Args{Other: 1, Handle: 3, Offset: 4})},
		{"sendfile", 40, 71, copies(Args{Handle: 1, Other: 2})},
		{"lseek", 8, 62, Function{Op: "seek", Args: onHandle}},
		{"stat", 4, absent, named("stat", EffectNone, onPath)},
		{"lstat", 6, absent, named("stat", EffectNone, onPath)},
		{"fstat", 5, 80, Function{Op: "stat", Args: onHandle}},
		{"newfstatat", 262, 79, named("stat", EffectNone, onName)},
		{"statx", 332, 291, named("stat", EffectNone, onName)},
		{"statfs", 137, 43, named("stat", EffectNone, onPath)},
		{"getdents64", 217, 61, Function{Op: "stat", Args: onHandle}},
		{"fsync", 74, 82, Function{Op: "sync", Args: onHandle}},
		{"fdatasync", 75, 83, Function{Op: "sync", Args: onHandle}},
		{"sync_file_range", 277, 84, Function{Op: "sync", Args: onHandle}},
		{"syncfs", 306, 267, Function{Op: "sync", Args: onHandle}},
		{"sync", 162, 81, Function{Op: "sync"}},
		{"truncate", 76, 45, named("truncate", EffectNone, onPath)},
		{"ftruncate", 77, 46, Function{Op: "truncate", Args: onHandle}},
		{"fallocate", 285, 47, Function{Op: "truncate", Args: onHandle}},
		{"flock", 73, 32, Function{Args: onHandle}},
		{"rename", 82, absent, named("other", EffectNone, onPath)},
		{"renameat", 264, 38, named("other", EffectNone, onName)},
		{"renameat2", 316, 276, named("other", EffectNone, onName)},
		{"unlink", 87, absent, named("delete", EffectNone, onPath)},
		{"unlinkat", 263, 35, named("delete", EffectNone, onName)},
		{"mkdir", 83, absent, named("other", EffectNone, onPath)},
		{"mkdirat", 258, 34, named("other", EffectNone, onName)},
		{"rmdir", 84, absent, named("delete", EffectNone, onPath)},
		{"mmap", 9, 222, Function{Op: "map", Effect: EffectMap, Size: SizeUnknown, Args: Args{Key: 3, Color: 4, Handle: 5}}},
		{"io_uring_setup", 425, 425, watch(EffectUnmeasured, Args{})},
		{"io_submit", 209, 2, watch(EffectUnmeasured, Args{})},
		{"wait4", 61, 260, watch(EffectWaitChild, Args{Key: 3})},
		{"waitid", 247, 95, watch(EffectWaitChild, Args{Key: 4})},
		{"setpgid", 109, 154, watch(EffectGroupChild, Args{Key: 1})},
	} {
		call.row.Numbers = map[string]int{"amd64": call.amd64}
		if call.arm64 != absent {
			call.row.Numbers["arm64"] = call.arm64
		}
		t.add(call.name, call.row)
	}
	return t.rows
}

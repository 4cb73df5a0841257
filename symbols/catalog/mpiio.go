package catalog

import (
	"strings"

	"iotrace/aggregate/profile"
)

func mpiioRows() []Function {
	t := &table{base: Function{Layer: profile.LayerMPIIO, Handles: HandlesMPIFile, Result: ResultNonzeroInt}}
	t.add("MPI_File_open", Function{Op: "open", Flags: FlagFileName, Effect: EffectOpen, Args: Args{Name: 2, Out: 5}})
	t.add("MPI_File_close", Function{Op: "close", Flags: FlagHandlePointer, Effect: EffectClose, Args: onHandle})
	t.add("MPI_File_delete", Function{Op: "delete", Flags: FlagFileName, Args: Args{Name: 1}})
	t.add("MPI_File_sync", Function{Op: "sync", Args: onHandle})
	t.each("MPI_File_set_size MPI_File_preallocate", Function{Op: "truncate", Args: onHandle})
	t.each("MPI_File_seek MPI_File_seek_shared", Function{Op: "seek", Args: Args{Handle: 1, Offset: 2}})
	t.add("MPI_File_get_size", Function{Op: "stat", Args: onHandle})
	t.add("MPI_File_set_view", Function{Effect: EffectView, Args: Args{Handle: 1, Key: 3, Color: 4}})
	t.add("MPI_File_set_atomicity", Function{Args: onHandle})

	for _, op := range []string{"read", "write"} {
		for form := range strings.FieldsSeq("% %_all %_at %_at_all %_shared %_ordered i% i%_all i%_at i%_at_all " +
			"i%_shared %_all_begin %_at_all_begin %_ordered_begin") {
			addTransfer(t, "MPI_File_"+strings.Replace(form, "%", op, 1), op)
		}
		for _, form := range []string{"_all_end", "_at_all_end", "_ordered_end"} {
			t.add("MPI_File_"+op+form, Function{Op: "wait", Args: onHandle})
		}
	}
	return t.rows
}

func addTransfer(t *table, name, op string) {
	row := Function{Op: op, Size: SizeTyped, Args: Args{Handle: 1, Count: 3, Type: 4}}
	switch {
	case strings.HasPrefix(name, "MPI_File_i"):
		row.Flags, row.Args.Out = FlagNonblocking, 5
	case strings.HasSuffix(name, "_begin"):
		row.Flags = FlagNonblocking
	default:
		row.Args.Status = 5
	}
	if strings.Contains(name, "_at") {
		row.Args = row.Args.shifted(1, 1)
		row.Args.Offset = 2
	}
	if strings.Contains(name, "_all") || strings.Contains(name, "_ordered") {
		row.Flags |= FlagCollective
	}
	addWithLargeCount(t, name, row)
}

// addWithLargeCount adds an MPI function and its _c form, whose counts have 64 bits.
func addWithLargeCount(t *table, name string, row Function) {
	row.Family = name
	t.add(name, row)
	row.Flags |= FlagWideCount
	t.add(name+"_c", row)
}

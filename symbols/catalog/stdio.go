package catalog

import "iotrace/aggregate/profile"

func stdioRows() []Function {
	t := &table{base: Function{Layer: profile.LayerStdio, Handles: HandlesStream, Result: ResultNegativeInt}}
	open := Function{Op: "open", Flags: FlagFileName, Result: ResultNull, Args: Args{Name: 1}}
	t.add("fopen fopen64", open)
	t.add("freopen freopen64", open)
	t.add("fclose", Function{Op: "close", Args: onHandle})
	t.add("fflush", Function{Op: "sync", Args: onHandle})
	t.add("fseek fseeko fseeko64", Function{Op: "seek", Args: onHandle})

	items := Function{Size: SizeItems, Result: ResultNegativeLong, Args: Args{Count: 2, AltCount: 3, Handle: 4}}
	items.Op = "write"
	t.add("fwrite fwrite_unlocked", items)
	items.Op = "read"
	t.add("fread fread_unlocked", items)
	items.Family, items.Args = "fread", items.Args.shifted(1, 1)
	t.add("__fread_chk", items)

	t.add("fprintf vfprintf __fprintf_chk __vfprintf_chk", Function{Op: "write", Size: SizeIntResult, Args: onHandle})
	t.add("fputs fputs_unlocked", Function{Op: "write", Size: SizeString, Args: Args{Buffer: 1, Handle: 2}})
	t.add("fputc putc", Function{Op: "write", Size: SizeOne, Args: Args{Handle: 2}})
	t.add("fgets fgets_unlocked", Function{Op: "read", Size: SizeString, Result: ResultNull, Args: Args{Buffer: 1, Handle: 3}})
	t.add("fgetc getc", Function{Op: "read", Size: SizeOne, Args: onHandle})
	t.add("getdelim", Function{Op: "read", Size: SizeResult, Result: ResultNegativeLong, Args: Args{Handle: 4}})
	t.add("fscanf __isoc99_fscanf __isoc23_fscanf", Function{Op: "read", Size: SizeUnknown, Args: onHandle})
	return t.rows
}

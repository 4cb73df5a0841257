package catalog

import (
	"slices"
	"strings"

	"iotrace/aggregate/profile"
)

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

	t.add("fprintf vfprintf __fprintf_chk __vfprintf_chk",
		Function{Op: "write", Work: WorkFormatting, Size: SizeIntResult, Args: onHandle})
	t.add("fputs fputs_unlocked", Function{Op: "write", Size: SizeString, Args: Args{Buffer: 1, Handle: 2}})
	t.add("fputc putc", Function{Op: "write", Size: SizeOne, Args: Args{Handle: 2}})
	t.add("fgets fgets_unlocked",
		Function{Op: "read", Size: SizeString, Result: ResultNull, Args: Args{Buffer: 1, Handle: 3}})
	t.add("fgetc getc", Function{Op: "read", Size: SizeOne, Args: onHandle})
	t.add("getdelim", Function{Op: "read", Size: SizeResult, Result: ResultNegativeLong, Args: Args{Handle: 4}})
	t.add("fscanf __isoc99_fscanf __isoc23_fscanf",
		Function{Op: "read", Work: WorkFormatting, Size: SizeUnknown, Args: onHandle})

	standard := func(op string, work Work, size Size) Function {
		return Function{
			Op: op, Work: work, Size: size, Flags: FlagScreened, Effect: EffectStandardStream, Args: onHandle,
		}
	}
	t.addInline("printf vprintf __printf_chk __vprintf_chk", standard("write", WorkFormatting, SizeIntResult))
	t.addInline("scanf __isoc99_scanf __isoc23_scanf", standard("read", WorkFormatting, SizeUnknown))
	// Compilers turn the simplest printf into these.
	t.addInline("puts", standard("write", WorkOther, SizeIntResult))
	t.addInline("putchar", standard("write", WorkOther, SizeOne))
	return slices.Concat(t.rows, cppStreamRows(), fortranRows())
}

// formatter is a runtime's call that turns values into text or back. Its bytes are those of the calls inside.
func formatter(op string, effect Effect) Function {
	return Function{
		Op: op, Work: WorkFormatting, Handles: HandlesStream, Flags: FlagScreened, Effect: effect, Args: onHandle,
	}
}

// cppStreamRows has libstdc++'s functions for floating-point numbers. Those for integers and characters take less time
// than tracing them would.
func cppStreamRows() []Function {
	t := &table{base: Function{Layer: profile.LayerStdio, Size: SizeBelow}}
	add := func(name, family string, row Function, mangled string, types ...string) {
		row.Family = family
		t.addInline(name, row)
		added := &t.rows[len(t.rows)-1]
		added.InlineSymbols = nil
		for _, letter := range types {
			added.InlineSymbols = append(added.InlineSymbols, strings.Replace(mangled, "?", letter, 1))
		}
	}
	write, read := formatter("write", EffectCppStream), formatter("read", EffectCppStream)
	add("ostream::operator<<", "ostream <<", write, "_ZNSo9_M_insertI?EERSoT_", "d", "e")
	add("istream::operator>>", "istream >>", read, "_ZNSi10_M_extractI?EERSiRT_", "d", "e", "f")
	write.Op, write.Work = "sync", WorkOther
	add("ostream::flush", "ostream::flush", write, "_ZNSo5flushE?", "v")
	return t.rows
}

// fortranRows has gfortran's calls, which are traced for formatted statements on files. A statement is one call to
// begin it, one for each item of its list, and one to end it.
func fortranRows() []Function {
	t := &table{base: Function{Layer: profile.LayerStdio, Size: SizeBelow}}
	const kinds = "array character character_wide complex complex128 integer logical real real128"
	for op, suffix := range pairs("write", "_write", "read", "") {
		row := formatter(op, EffectStatement)
		row.Family = "Fortran " + op
		t.addInline("_gfortran_st_"+op, row)
		row.Effect = EffectUnit
		t.addInline("_gfortran_st_"+op+"_done", row)
		for kind := range strings.FieldsSeq(kinds) {
			t.addInline("_gfortran_transfer_"+kind+suffix, row)
		}
	}
	flush := formatter("sync", EffectUnit)
	flush.Family, flush.Work = "Fortran flush", WorkOther
	t.addInline("_gfortran_st_flush", flush)
	t.addInline("_gfortran_st_open", Function{Flags: FlagSilent, Effect: EffectOpenUnit, Args: Args{Buffer: 1}})
	return t.rows
}

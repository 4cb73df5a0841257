package catalog

import (
	"strings"

	"iotrace/aggregate/profile"
)

var onVariable = Args{Handle: 1, Other: 2}

func netcdfRows() []Function {
	return append(unidataRows(), pnetcdfRows()...)
}

func unidataRows() []Function {
	t := &table{base: Function{
		Layer: profile.LayerNetCDF, Handles: HandlesNetCDF, Result: ResultNonzeroInt, Size: SizeBelow,
	}}
	for _, open := range []struct {
		name, op string
		out      uint8
	}{
		{"nc_create", "create", 3}, {"nc__create", "create", 5}, {"nc_create_par", "create", 5},
		{"nc_open", "open", 3}, {"nc__open", "open", 4}, {"nc_open_par", "open", 5},
	} {
		t.add(open.name, Function{
			Family: "nc_" + open.op, Op: open.op, Flags: FlagFileName, Effect: EffectOpen,
			Args: Args{Name: 1, Out: open.out},
		})
	}
	t.add("nc_enddef nc__enddef", Function{Args: onHandle})
	t.add("nc_redef", Function{Args: onHandle})
	t.add("nc_sync", Function{Op: "sync", Args: onHandle})
	t.each("nc_close nc_abort", closer())

	t.add("nc_def_grp", Function{Op: "create", Effect: EffectOpen, Args: Args{Handle: 1, Name: 2, Out: 3}})
	t.each("nc_inq_ncid nc_inq_grp_ncid nc_inq_grp_full_ncid",
		Function{Flags: FlagSilent, Effect: EffectOpen, Args: Args{Handle: 1, Name: 2, Out: 3}})
	addVariableNames(t, "nc")

	const types = "text schar uchar ubyte short ushort int uint long longlong ulonglong float double string"
	for verb, op := range pairs("put", "write", "get", "read") {
		for _, shape := range []string{"var", "var1", "vara", "vars", "varm"} {
			row := Function{Op: op, Flags: FlagData, Args: onVariable}.selecting(shape)
			t.add(typed("nc_"+verb+"_"+shape, types, ""), row)
		}
	}
	return t.rows
}

func pnetcdfRows() []Function {
	t := &table{base: Function{
		Layer: profile.LayerNetCDF, Handles: HandlesPnetCDF, Result: ResultNonzeroInt, Size: SizeBelow,
	}}
	for _, op := range []string{"create", "open"} {
		t.add("ncmpi_"+op, Function{Op: op, Flags: FlagFileName, Effect: EffectOpen, Args: Args{Name: 2, Out: 5}})
	}
	t.add("ncmpi_enddef ncmpi__enddef", Function{Args: onHandle})
	t.each("ncmpi_redef ncmpi_begin_indep_data ncmpi_end_indep_data", Function{Args: onHandle})
	t.each("ncmpi_sync ncmpi_flush ncmpi_sync_numrecs", Function{Op: "sync", Args: onHandle})
	t.each("ncmpi_close ncmpi_abort", closer())
	t.add("ncmpi_wait", Function{Op: "wait", Args: onHandle})
	t.add("ncmpi_wait_all", Function{Op: "wait", Flags: FlagCollective, Args: onHandle})
	t.add("ncmpi_fill_var_rec", Function{Op: "write", Flags: FlagData | FlagCollective, Args: onVariable})
	addVariableNames(t, "ncmpi")

	const types = "text schar uchar short ushort int uint long longlong ulonglong float double"
	for verb, op := range pairs("put", "write", "get", "read", "iput", "write", "iget", "read", "bput", "write",
		"mput", "write", "mget", "read") {
		row := Function{Op: op, Flags: FlagData, Args: onVariable}
		switch verb[0] {
		case 'm':
			row.Flags, row.Args = 0, onHandle
		case 'i', 'b':
			// A later wait moves the bytes of many variables together.
			row.Flags, row.Size = FlagData|FlagNonblocking, SizeUnknown
		}
		for _, shape := range []string{"var", "var1", "vara", "vars", "varm", "varn", "vard"} {
			name := "ncmpi_" + verb + "_" + shape
			row := row.selecting(shape)
			t.add(typed(name, types, ""), row)
			if row.Flags |= FlagCollective; row.Flags&FlagNonblocking == 0 {
				t.add(typed(name, types, "_all"), row)
			}
		}
	}
	return t.rows
}

// selecting gives a transfer on one variable the arguments by which it selects, if its shape has any that are read.
func (f Function) selecting(shape string) Function {
	lists, known := map[string]Args{
		"var": {}, "var1": {Count: 3}, "vara": {Count: 3, List: 4},
		"vars": {Count: 3, List: 4, Out: 5}, "varm": {Count: 3, List: 4, Out: 5},
	}[shape]
	if known && f.Flags&FlagData != 0 {
		f.Flags |= FlagSelects
		f.Args.Count, f.Args.List, f.Args.Out = lists.Count, lists.List, lists.Out
	}
	return f
}

// addVariableNames adds the calls through which a program gives or learns a variable's number or name.
func addVariableNames(t *table, prefix string) {
	t.add(prefix+"_def_var",
		Function{Op: "create", Effect: EffectVariable, Args: Args{Handle: 1, Name: 2, Key: 3, Color: 4, Out: 6}})
	t.add(prefix+"_rename_var", Function{Effect: EffectVariable, Args: Args{Handle: 1, Other: 2, Name: 3}})
	t.add(prefix+"_inq_varid",
		Function{Flags: FlagSilent, Effect: EffectVariable, Args: Args{Handle: 1, Name: 2, Out: 3}})
	t.each(prefix+"_inq_var "+prefix+"_inq_varname",
		Function{Flags: FlagSilent, Effect: EffectVariable, Args: Args{Handle: 1, Other: 2, Name: 3}})
}

// typed spells a function without a type and with each of the given ones.
func typed(name, types, suffix string) string {
	names := []string{name + suffix}
	for element := range strings.FieldsSeq(types) {
		names = append(names, name+"_"+element+suffix)
	}
	return strings.Join(names, " ")
}

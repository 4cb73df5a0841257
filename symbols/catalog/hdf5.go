package catalog

import (
	"strings"

	"iotrace/aggregate/profile"
)

func hdf5Rows() []Function {
	t := &table{base: Function{
		Layer: profile.LayerHDF5, Handles: HandlesHDF5, Result: ResultNegativeInt, Size: SizeBelow,
	}}
	addHDF5Files(t)
	addHDF5Datasets(t)
	addHDF5Objects(t)
	addHDF5Attributes(t)
	addHDF5Identifiers(t)
	addHDF5Selections(t)
	return append(t.rows, hdf5InnerRows()...)
}

var (
	onHandle = Args{Handle: 1}
	onName   = Args{Handle: 1, Name: 2}
)

// opener is a call that returns a new identifier.
func opener(op string, args Args) Function {
	return Function{Op: op, Effect: EffectOpen, Result: ResultNegativeLong, Args: args}
}

func closer() Function { return Function{Op: "close", Effect: EffectClose, Args: onHandle} }

// addHDF5 adds one family. An _async form takes the caller's file, function and line first.
func addHDF5(t *table, names string, row Function) {
	row.Family = strings.TrimRight(strings.Fields(names)[0], "123")
	for name := range strings.FieldsSeq(names) {
		spelling := row
		if strings.HasSuffix(name, "_async") {
			spelling.Args = row.Args.shifted(0, 3)
		}
		if strings.Contains(name, "iterate") || strings.Contains(name, "visit") {
			spelling.Flags |= FlagIterates
		}
		t.add(name, spelling)
	}
}

func addHDF5Files(t *table) {
	for names, op := range pairs("H5Fcreate H5Fcreate_async", "create", "H5Fopen H5Fopen_async", "open") {
		row := opener(op, Args{Name: 1})
		row.Flags = FlagFileName
		addHDF5(t, names, row)
	}
	reopen := opener("open", onHandle)
	reopen.Flags = FlagFileOnly
	addHDF5(t, "H5Freopen H5Freopen_async", reopen)
	addHDF5(t, "H5Fflush H5Fflush_async", Function{Op: "sync", Flags: FlagFileOnly, Args: onHandle})
	addHDF5(t, "H5Fclose H5Fclose_async", closer())
	addHDF5(t, "H5Fis_accessible H5Fis_hdf5", Function{Op: "stat", Flags: FlagFileName, Args: Args{Name: 1}})
	addHDF5(t, "H5Fdelete", Function{Op: "delete", Flags: FlagFileName, Args: Args{Name: 1}})
	t.each("H5Fget_filesize H5Fget_info1 H5Fget_info2 H5Fstart_swmr_write H5Fset_mpi_atomicity H5Fformat_convert",
		Function{Flags: FlagFileOnly, Args: onHandle})
	t.add("H5Fget_file_image", Function{Result: ResultNegativeLong, Args: onHandle})

	// Shutdown closes what the program left open. It returns nothing.
	t.add("H5_term_library", Function{Family: "H5Fclose", Op: "close", Flags: FlagOnlyIfBusy})
	t.rows[len(t.rows)-1].Result = ResultNone

	// The driver's own truncate is a local symbol, so its caller stands in for it.
	t.add("H5FD_truncate", Function{Op: "truncate", Flags: FlagOnlyIfBusy | FlagUnlessTruncated})
	t.variant(1, "H5FD_truncate (size unchanged)")
}

func addHDF5Datasets(t *table) {
	addHDF5(t, "H5Dcreate1 H5Dcreate2 H5Dcreate_async", opener("create", onName))
	addHDF5(t, "H5Dopen1 H5Dopen2 H5Dopen_async", opener("open", onName))
	for name, op := range pairs("H5Dwrite", "write", "H5Dread", "read") {
		addHDF5(t, name+" "+name+"_async",
			Function{Op: op, Flags: FlagData | FlagSelects, Args: Args{Handle: 1, Other: 4}})
		multi := Function{Family: name, Op: op, Args: Args{Count: 1, Handle: 2}}
		multi.Flags = FlagData | FlagSelects | FlagHandlePointer | FlagSeveral
		t.add(name+"_multi", multi)
		multi.Args = multi.Args.shifted(0, 3)
		t.add(name+"_multi_async", multi)
	}
	t.add("H5Dwrite_chunk", Function{Family: "H5Dwrite", Op: "write", Flags: FlagData, Args: onHandle})
	t.add("H5Dread_chunk H5Dread_chunk1 H5Dread_chunk2",
		Function{Family: "H5Dread", Op: "read", Flags: FlagData, Args: onHandle})
	addHDF5(t, "H5Dclose H5Dclose_async", Function{Op: "close", Flags: FlagData, Effect: EffectClose, Args: onHandle})
	t.add("H5D__flush_real", Function{Flags: FlagSilent, Effect: EffectFlush, Args: Args{Buffer: 1}})
	addHDF5(t, "H5Dset_extent H5Dset_extent_async H5Dextend", Function{Flags: FlagData, Args: onHandle})
	t.add("H5Dflush", Function{Op: "sync", Flags: FlagData, Args: onHandle})
	t.each("H5Gflush H5Tflush", Function{Op: "sync", Args: onHandle})
	t.each("H5Drefresh H5Grefresh H5Dget_num_chunks H5Dget_chunk_info H5Dget_chunk_info_by_coord "+
		"H5Dget_chunk_storage_size H5Dchunk_iter", Function{Op: "stat", Args: onHandle})
	t.add("H5Dget_storage_size",
		Function{Op: "stat", Flags: FlagOnlyIfBusy, Result: ResultNegativeLong, Args: onHandle})
	t.add("H5CX_set_mpio_global_no_coll_cause",
		Function{Flags: FlagSilent | FlagEntryOnly | FlagScreened, Effect: EffectRefusal, Args: Args{Count: 1}})
	t.add("H5Pset_dxpl_mpio",
		Function{Flags: FlagSilent | FlagEntryOnly, Effect: EffectTransferMode, Args: Args{Count: 2}})
}

func addHDF5Objects(t *table) {
	addHDF5(t, "H5Gcreate1 H5Gcreate2 H5Gcreate_async", opener("create", onName))
	addHDF5(t, "H5Gopen1 H5Gopen2 H5Gopen_async", opener("open", onName))
	addHDF5(t, "H5Oopen H5Oopen_async", opener("open", onName))
	addHDF5(t, "H5Topen1 H5Topen2 H5Topen_async", opener("open", onName))
	addHDF5(t, "H5Tcommit1 H5Tcommit2 H5Tcommit_async", Function{Op: "create", Args: onName})
	addHDF5(t, "H5Gclose H5Gclose_async", closer())

	anonymous := opener("create", onHandle)
	anonymous.Effect = EffectOpenAnonymous
	for name, family := range pairs("H5Dcreate_anon", "H5Dcreate", "H5Gcreate_anon", "H5Gcreate") {
		anonymous.Family = family
		t.add(name, anonymous)
	}
	t.add("H5Olink", Function{Op: "create", Effect: EffectLink, Args: Args{Other: 1, Handle: 2, Name: 3}})

	unnamed := func(args Args) Function { return opener("open", args).with(EffectOpenUnnamed, args) }
	addHDF5(t, "H5Oopen_by_idx H5Oopen_by_idx_async", unnamed(onHandle))
	t.add("H5G_loc_find_by_idx", Function{Flags: FlagSilent, Effect: EffectFound, Args: Args{Buffer: 6}})
	// A token begins with the address.
	t.add("H5Oopen_by_addr H5Oopen_by_token", unnamed(Args{Handle: 1, Count: 2}))
	addHDF5(t, "H5Rdereference1", unnamed(Args{Handle: 1, Key: 2, Buffer: 3}))
	addHDF5(t, "H5Rdereference2", unnamed(Args{Handle: 1, Key: 3, Buffer: 4}))
	t.add("H5Ropen_object", unnamed(Args{Buffer: 1}))

	flush := Function{Family: "H5Oflush", Op: "sync", Flags: FlagByIDType, Args: onHandle}
	addByIDType(t, "H5Oflush", flush, "H5Fflush", "H5Dflush")
	addByIDType(t, "H5Oflush_async", flush.with(EffectNone, onHandle.shifted(0, 3)), "H5Fflush", "H5Dflush")
	addHDF5(t, "H5Ocopy H5Ocopy_async", Function{Args: Args{Handle: 3, Name: 4}})
	addHDF5(t, "H5Ldelete H5Ldelete_async H5Gunlink", Function{Op: "delete", Args: onName})
	addHDF5(t, "H5Lmove H5Gmove", Function{Args: onName})
	addHDF5(t, "H5Lcreate_hard H5Lcreate_hard_async H5Lcopy", Function{Op: "create", Args: Args{Handle: 3, Name: 4}})
	addHDF5(t, "H5Lcreate_soft H5Lcreate_soft_async", Function{Op: "create", Args: Args{Handle: 2, Name: 3}})
	t.add("H5Gget_objname_by_idx", Function{Op: "stat", Args: onHandle})
	addHDF5(t, "H5Lcreate_external", Function{Op: "create", Args: Args{Handle: 3, Name: 4}})
	for _, names := range []string{
		"H5Orefresh H5Orefresh_async", "H5Oget_info1 H5Oget_info H5Oget_info2 H5Oget_info3 H5Oget_native_info",
		"H5Gget_info H5Gget_info_async H5Gget_num_objs", "H5Literate H5Literate1 H5Literate2 H5Literate_async",
		"H5Lvisit H5Lvisit1 H5Lvisit2", "H5Ovisit H5Ovisit1 H5Ovisit2 H5Ovisit3",
	} {
		addHDF5(t, names, Function{Op: "stat", Args: onHandle})
	}
	for _, names := range []string{
		"H5Oget_info_by_name H5Oget_info_by_name1 H5Oget_info_by_name2 H5Oget_info_by_name3 " +
			"H5Oget_info_by_name_async H5Oget_native_info_by_name H5Gget_objinfo",
		"H5Oget_info_by_idx H5Oget_info_by_idx1 H5Oget_info_by_idx2 H5Oget_info_by_idx3",
		"H5Lexists H5Lexists_async", "H5Oexists_by_name", "H5Lget_info H5Lget_info1 H5Lget_info2",
		"H5Lget_name_by_idx", "H5Gget_info_by_name H5Gget_info_by_name_async",
		"H5Literate_by_name H5Literate_by_name1 H5Literate_by_name2 H5Giterate",
		"H5Lvisit_by_name H5Lvisit_by_name1 H5Lvisit_by_name2",
		"H5Ovisit_by_name H5Ovisit_by_name1 H5Ovisit_by_name2 H5Ovisit_by_name3",
	} {
		addHDF5(t, names, Function{Op: "stat", Args: onName})
	}
}

// An attribute's calls are booked to the object that holds it.
func addHDF5Attributes(t *table) {
	addHDF5(t, "H5Acreate1 H5Acreate2 H5Acreate_async", opener("create", onHandle))
	addHDF5(t, "H5Acreate_by_name H5Acreate_by_name_async", opener("create", onName))
	addHDF5(t, "H5Aopen H5Aopen_async H5Aopen_name H5Aopen_idx", opener("open", onHandle))
	addHDF5(t, "H5Aopen_by_name H5Aopen_by_name_async H5Aopen_by_idx H5Aopen_by_idx_async", opener("open", onName))
	addHDF5(t, "H5Awrite H5Awrite_async", Function{Op: "write", Args: onHandle})
	addHDF5(t, "H5Aread H5Aread_async", Function{Op: "read", Args: onHandle})
	addHDF5(t, "H5Aclose H5Aclose_async", closer())
	addHDF5(t, "H5Adelete", Function{Op: "delete", Args: onHandle})
	addHDF5(t, "H5Adelete_by_name H5Adelete_by_idx", Function{Op: "delete", Args: onName})
	addHDF5(t, "H5Arename H5Arename_async", Function{Args: onHandle})
	addHDF5(t, "H5Arename_by_name H5Arename_by_name_async", Function{Args: onName})
	addHDF5(t, "H5Aexists H5Aexists_async", Function{Op: "stat", Args: onHandle})
	addHDF5(t, "H5Aiterate1 H5Aiterate2", Function{Op: "stat", Args: onHandle})
	addHDF5(t, "H5Aexists_by_name H5Aexists_by_name_async", Function{Op: "stat", Args: onName})
	addHDF5(t, "H5Aiterate_by_name", Function{Op: "stat", Args: onName})
}

// addByIDType adds a call that takes any kind of identifier, with the families that it has for a file and a dataset.
func addByIDType(t *table, name string, row Function, ofFile, ofDataset string) {
	t.add(name, row)
	t.variant(1, ofFile)
	t.variant(2, ofDataset)
	t.rows[len(t.rows)-1].Flags |= FlagData
}

func addHDF5Identifiers(t *table) {
	byType := closer()
	byType.Flags = FlagByIDType
	release, async := byType, byType
	release.Effect = EffectRelease
	async.Family, async.Args = "H5Oclose", byType.Args.shifted(0, 3)
	addByIDType(t, "H5Oclose", byType, "H5Fclose", "H5Dclose")
	addByIDType(t, "H5Oclose_async", async, "H5Fclose", "H5Dclose")
	addByIDType(t, "H5Idec_ref", release, "H5Fclose", "H5Dclose")
	t.add("H5Iinc_ref", Function{Flags: FlagSilent | FlagEntryOnly, Effect: EffectRetain, Args: onHandle})
	fileID := opener("other", onHandle)
	fileID.Flags = FlagSilent | FlagFileOnly
	t.add("H5Iget_file_id", fileID)
	t.add("H5ESwait", Function{Op: "wait"})
}

func addHDF5Selections(t *table) {
	t.addInline("H5Sselect_hyperslab",
		Function{Work: WorkSelection, Flags: FlagScreened, Effect: EffectCombine, Args: Args{Key: 2}})
	t.addInline("H5Sselect_elements", Function{Work: WorkSelection})
	t.addInline("H5Smodify_select", Function{Work: WorkSelection})
	t.addInline("H5Scombine_hyperslab", Function{Work: WorkSelection, Result: ResultNegativeLong})
	t.addInline("H5Scombine_select", Function{Work: WorkSelection, Result: ResultNegativeLong})
}

// hdf5InnerRows are the library's own functions that tell about the call around them. They have no handles, and so
// take that call's file and object.
func hdf5InnerRows() []Function {
	t := &table{base: Function{Layer: profile.LayerHDF5, Size: SizeBelow}}
	t.each("H5D_open H5D__create", Function{Flags: FlagSilent, Effect: EffectDataset})
	t.addInline("H5S_has_extent", Function{Flags: FlagSilent | FlagScreened, Effect: EffectDataspace})
	t.addInline("H5Z_pipeline", Function{Flags: FlagSilent | FlagScreened, Effect: EffectFilter})
	t.addInline("H5T_convert H5Z_xform_eval", Function{Flags: FlagSilent | FlagScreened, Effect: EffectConversion})
	return t.rows
}

package catalog

import (
	"strings"

	"iotrace/aggregate/profile"
)

func newMPITable() *table {
	return &table{base: Function{Layer: profile.LayerMPI, Handles: HandlesMPI, Result: ResultNonzeroInt}}
}

func mpiRows() []Function {
	t := newMPITable()
	t.add("MPI_Init MPI_Init_thread MPI_Session_init", Function{Op: "init", Flags: FlagRuntime, Effect: EffectInit})
	t.add("MPI_Finalize MPI_Session_finalize", Function{Op: "finalize", Effect: EffectFinalize})
	addPointToPoint(t)
	addCollectives(t)
	addOneSided(t)

	addCompletions(t)
	t.each("MPI_Iprobe MPI_Improbe MPI_Request_get_status MPI_Win_test", Function{Op: "poll", OptIn: pollLayer})
	t.each("MPI_Comm_rank MPI_Comm_size MPI_Comm_compare MPI_Comm_test_inter MPI_Comm_remote_size MPI_Comm_get_attr "+
		"MPI_Comm_set_attr MPI_Comm_get_name MPI_Cart_coords MPI_Cart_rank MPI_Cart_shift MPI_Cart_get "+
		"MPI_Dims_create MPI_Group_rank MPI_Group_size MPI_Group_compare MPI_Group_translate_ranks MPI_Group_free "+
		"MPI_Op_create MPI_Op_free MPI_Type_commit MPI_Type_free MPI_Type_dup MPI_Type_size MPI_Type_size_x "+
		"MPI_Type_get_extent MPI_Type_contiguous MPI_Type_vector MPI_Type_indexed MPI_Type_create_hvector "+
		"MPI_Type_create_hindexed MPI_Type_create_indexed_block MPI_Type_create_struct MPI_Type_create_subarray "+
		"MPI_Type_create_darray MPI_Type_create_resized MPI_Get_count MPI_Pack MPI_Unpack MPI_Pack_size "+
		"MPI_Cancel", Function{Op: "query", OptIn: lightLayer})
	return t.rows
}

func addCompletions(t *table) {
	t.add("MPI_Wait", Function{
		Op: "wait", Flags: FlagCompletes | FlagHandlePointer, Effect: EffectRequest,
		Args: Args{Other: 1, List: 1, Status: 2},
	})
	t.add("MPI_Test", Function{Op: "poll", OptIn: pollLayer, Flags: FlagCompletes, Args: Args{List: 1, Status: 3}})
	for _, c := range []struct {
		suffix                 string
		flags                  Flags
		waitStatus, testStatus uint8
	}{{"all", FlagSeveral, 3, 4}, {"any", 0, 4, 5}, {"some", 0, 5, 5}} {
		row := Function{Op: "wait", Flags: FlagCompletes | c.flags, Args: Args{Count: 1, List: 2, Status: c.waitStatus}}
		t.add("MPI_Wait"+c.suffix, row)
		row.Op, row.OptIn, row.Args.Status = "poll", pollLayer, c.testStatus
		t.add("MPI_Test"+c.suffix, row)
	}
}

func addPointToPoint(t *table) {
	blocking := Args{Count: 2, Type: 3, Peer: 4, Tag: 5, Handle: 6}
	requesting := blocking
	requesting.Out = 7
	send := Function{Op: "send", Flags: FlagMessage, Size: SizeTyped}
	for _, mode := range []string{"send", "bsend", "ssend", "rsend"} {
		name := "MPI_" + strings.ToUpper(mode[:1]) + mode[1:]
		addWithLargeCount(t, name, send.with(EffectNone, blocking))
		addWithLargeCount(t, "MPI_I"+mode, send.with(EffectRequest, requesting))
		addWithLargeCount(t, name+"_init", Function{Op: "other", Effect: EffectPersistent, Args: requesting})
	}
	// The size has three factors, and so stays unknown.
	t.add("MPI_Psend_init", Function{Effect: EffectPersistent, Args: Args{Peer: 5, Tag: 6, Handle: 7, Out: 9}})
	exchange := Args{Count: 2, Type: 3, Peer: 4, Tag: 5, Source: 9, Handle: 11}
	replace := Args{Count: 2, Type: 3, Peer: 4, Tag: 5, Source: 6, Handle: 8}
	addWithLargeCount(t, "MPI_Sendrecv", send.with(EffectNone, exchange))
	addWithLargeCount(t, "MPI_Sendrecv_replace", send.with(EffectNone, replace))
	exchange.Out, replace.Out = 12, 9
	addWithLargeCount(t, "MPI_Isendrecv", send.with(EffectRequest, exchange))
	addWithLargeCount(t, "MPI_Isendrecv_replace", send.with(EffectRequest, replace))

	receive := Function{Op: "receive", Size: SizeTyped}
	blocking.Status = 7
	addWithLargeCount(t, "MPI_Recv", receive.with(EffectNone, blocking))
	addWithLargeCount(t, "MPI_Irecv", receive.with(EffectRequest, requesting))
	addWithLargeCount(t, "MPI_Mrecv", receive.with(EffectNone, Args{Count: 2, Type: 3, Status: 5}))
	addWithLargeCount(t, "MPI_Imrecv", receive.with(EffectRequest, Args{Count: 2, Type: 3, Out: 5}))
	addWithLargeCount(t, "MPI_Recv_init",
		Function{Effect: EffectRequest, Args: Args{Peer: 4, Tag: 5, Handle: 6, Out: 7}})
	t.each("MPI_Probe MPI_Mprobe", Function{Op: "wait", Args: Args{Peer: 1, Tag: 2, Handle: 3}})

	t.add("MPI_Start", Function{Op: "send", Effect: EffectStart, Args: Args{List: 1}})
	t.add("MPI_Startall", Function{Op: "send", Effect: EffectStart, Args: Args{Count: 1, List: 2}})
	t.add("MPI_Request_free",
		Function{Op: "query", OptIn: lightLayer, Flags: FlagHandlePointer, Effect: EffectClose, Args: onHandle})
}

func (f Function) with(effect Effect, args Args) Function {
	f.Effect, f.Args = effect, args
	return f
}

// A collective's bytes are one rank's own contribution or, for a scatter, its share.
func addCollectives(t *table) {
	sends := func(comm, root uint8) Args {
		return Args{Buffer: 1, Count: 2, Type: 3, AltCount: 5, AltType: 6, Peer: root, Handle: comm}
	}
	reduces := func(comm, root uint8) Args { return Args{Count: 3, Type: 4, Peer: root, Handle: comm} }
	for _, c := range []struct {
		name string
		size Size
		args Args
	}{
		{"Barrier", SizeNone, onHandle},
		{"Bcast", SizeTyped, Args{Count: 2, Type: 3, Peer: 4, Handle: 5}},
		{"Reduce", SizeTyped, reduces(7, 6)},
		{"Allreduce", SizeTyped, reduces(6, 0)},
		{"Scan", SizeTyped, reduces(6, 0)},
		{"Exscan", SizeTyped, reduces(6, 0)},
		{"Reduce_scatter_block", SizeTyped, reduces(6, 0)},
		{"Reduce_scatter", SizeListed, reduces(6, 0)},
		{"Gather", SizeTyped, sends(8, 7)},
		{"Allgather", SizeTyped, sends(7, 0)},
		{"Alltoall", SizeTyped, sends(7, 0)},
		{"Scatter", SizeTyped, Args{Buffer: 4, Count: 5, Type: 6, AltCount: 2, AltType: 3, Peer: 7, Handle: 8}},
		{"Gatherv", SizeTyped, Args{Buffer: 1, Count: 2, Type: 3, Peer: 8, Handle: 9}},
		{"Allgatherv", SizeTyped, Args{Buffer: 1, Count: 2, Type: 3, Handle: 8}},
		{"Scatterv", SizeTyped, Args{Buffer: 5, Count: 6, Type: 7, Peer: 8, Handle: 9}},
		{"Alltoallv", SizeListed, Args{Buffer: 1, Count: 2, Type: 4, AltCount: 6, AltType: 8, Handle: 9}},
		{"Alltoallw", SizeUnknown, Args{Handle: 9}},
		{"Neighbor_allgather", SizeTyped, sends(7, 0)},
		{"Neighbor_alltoall", SizeTyped, sends(7, 0)},
		{"Neighbor_allgatherv", SizeTyped, Args{Count: 2, Type: 3, Handle: 8}},
		{"Neighbor_alltoallv", SizeUnknown, Args{Handle: 9}},
		{"Neighbor_alltoallw", SizeUnknown, Args{Handle: 9}},
	} {
		row := Function{Op: "collective", Flags: FlagCollective, Size: c.size, Args: c.args}
		addWithLargeCount(t, "MPI_"+c.name, row)
		c.args.Out = c.args.Handle + 1
		addWithLargeCount(t, "MPI_I"+strings.ToLower(c.name), row.with(EffectRequest, c.args))
	}
}

func addOneSided(t *table) {
	for _, c := range []struct {
		names string
		args  Args
	}{
		{"MPI_Put MPI_Get MPI_Rput MPI_Rget", Args{Count: 2, Type: 3, Peer: 4, Handle: 8}},
		{"MPI_Accumulate MPI_Raccumulate", Args{Count: 2, Type: 3, Peer: 4, Handle: 9}},
		{"MPI_Get_accumulate MPI_Rget_accumulate", Args{Count: 5, Type: 6, Peer: 7, Handle: 12}},
		{"MPI_Fetch_and_op", Args{Type: 3, Peer: 4, Handle: 7}},
		{"MPI_Compare_and_swap", Args{Type: 4, Peer: 5, Handle: 7}},
	} {
		for name := range strings.FieldsSeq(c.names) {
			addWithLargeCount(t, name, Function{Op: "one-sided", Size: SizeTyped, Args: c.args})
		}
	}
	t.each("MPI_Win_fence MPI_Win_start MPI_Win_complete MPI_Win_post MPI_Win_wait MPI_Win_lock MPI_Win_unlock "+
		"MPI_Win_lock_all MPI_Win_unlock_all MPI_Win_flush MPI_Win_flush_all MPI_Win_flush_local "+
		"MPI_Win_flush_local_all MPI_Win_sync", Function{Op: "wait"})
}

package catalog

// groupRows are the calls that make communicators, groups and windows. Every one
// must be here, or a new handle could be taken for an older one at its address.
func groupRows() []Function {
	t := newMPITable()
	collective := Function{Op: "collective", Flags: FlagCollective | FlagRuntime}
	for _, c := range []struct {
		names  string
		effect Effect
		args   Args
	}{
		{"MPI_Comm_dup MPI_Comm_idup", EffectDuplicate, Args{Handle: 1, Out: 2}},
		{"MPI_Comm_dup_with_info MPI_Comm_idup_with_info", EffectDuplicate, Args{Handle: 1, Out: 3}},
		{"MPI_Comm_create", EffectDuplicate, Args{Handle: 1, Other: 2, Out: 3}},
		{"MPI_Comm_create_group", EffectMembers, Args{Handle: 1, Other: 2, Out: 4}},
		{"MPI_Comm_split", EffectSplit, Args{Handle: 1, Color: 2, Key: 3, Out: 4}},
		{"MPI_Comm_split_type", EffectNodeSplit, Args{Handle: 1, Color: 2, Key: 3, Out: 5}},
		{"MPI_Cart_create", EffectGrid, Args{Handle: 1, Count: 2, List: 3, Out: 6}},
		{"MPI_Cart_sub", EffectSubgrid, Args{Handle: 1, List: 2, Out: 3}},
		{"MPI_Graph_create", EffectDuplicate, Args{Handle: 1, Out: 6}},
		{"MPI_Dist_graph_create", EffectDuplicate, Args{Handle: 1, Key: 8, Out: 9}},
		{"MPI_Dist_graph_create_adjacent", EffectDuplicate, Args{Handle: 1, Key: 9, Out: 10}},
		{"MPI_Win_create MPI_Win_create_c", EffectDuplicate, Args{Handle: 5, Out: 6}},
		{"MPI_Win_allocate MPI_Win_allocate_c MPI_Win_allocate_shared MPI_Win_allocate_shared_c", EffectDuplicate,
			Args{Handle: 4, Out: 6}},
		{"MPI_Win_create_dynamic", EffectDuplicate, Args{Handle: 2, Out: 3}},
		{"MPI_Intercomm_create", EffectUnknownGroup, Args{Out: 6}},
		{"MPI_Intercomm_merge", EffectUnknownGroup, Args{Out: 3}},
		{"MPI_Comm_accept MPI_Comm_connect MPI_Comm_create_from_group", EffectUnknownGroup, Args{Out: 5}},
		{"MPI_Comm_spawn", EffectUnknownGroup, Args{Out: 7}},
		{"MPI_Comm_spawn_multiple MPI_Intercomm_create_from_groups", EffectUnknownGroup, Args{Out: 8}},
		{"MPI_Comm_join", EffectUnknownGroup, Args{Out: 2}},
		{"MPI_Comm_free MPI_Comm_disconnect MPI_Win_free", EffectNone, Args{}},
	} {
		t.each(c.names, collective.with(c.effect, c.args))
	}

	light := Function{Op: "query", OptIn: lightLayer}
	listed := Args{Handle: 1, Count: 2, List: 3, Out: 4}
	t.each("MPI_Comm_group MPI_Win_get_group", light.with(EffectMembers, Args{Handle: 1, Out: 2}))
	t.add("MPI_Group_incl", light.with(EffectInclude, listed))
	t.add("MPI_Group_excl", light.with(EffectExclude, listed))
	t.each("MPI_Group_union MPI_Group_intersection MPI_Group_difference MPI_Group_from_session_pset",
		light.with(EffectUnknownGroup, Args{Out: 3}))
	t.each("MPI_Comm_remote_group MPI_File_get_group", light.with(EffectUnknownGroup, Args{Out: 2}))
	light.Flags = FlagRanges
	t.add("MPI_Group_range_incl", light.with(EffectInclude, listed))
	t.add("MPI_Group_range_excl", light.with(EffectExclude, listed))
	return t.rows
}

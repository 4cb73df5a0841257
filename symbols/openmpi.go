package symbols

// findPredefinedCommunicators prefers the library's relocated pointers, because
// a program that names MPI_COMM_WORLD holds its own copy of the object.
func (s *scan) findPredefinedCommunicators() {
	const world, self = "ompi_mpi_comm_world", "ompi_mpi_comm_self"
	s.plan.World, s.plan.Self = s.file.Slot(world), s.file.Slot(self)
	if s.plan.ThroughSlots = s.plan.World != 0 && s.plan.Self != 0; s.plan.ThroughSlots {
		return
	}
	for symbol := range s.file.Symbols() {
		switch string(unversioned(symbol)) {
		case world:
			s.plan.World = symbol.Range().Start
		case self:
			s.plan.Self = symbol.Range().Start
		}
	}
}

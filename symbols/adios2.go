package symbols

import "iotrace/symbols/catalog"

// adios2SelectBlock shows where a variable keeps the type of its selection, and which type stands for a block. Both
// depend on the release and on whether it was built for GPUs.
const adios2SelectBlock = "_ZN6adios24core12VariableBase17SetBlockSelectionEm"

// adios2's marker takes a std::string, so only a build with libstdc++'s present strings has it. The probes read those.
var adios2 = &family{
	name: "ADIOS2", prefixes: []string{"_ZN6adios2", "_ZNK6adios2"},
	markers: []string{catalog.ADIOS2Open},
}

func (s *scan) describeADIOS2() {
	if _, isWanted := s.request.Symbols[catalog.ADIOS2Open]; !isWanted || !s.defines(adios2SelectBlock) {
		return
	}
	if !s.implements(adios2) {
		s.warn("its ADIOS2 is built for libc++ or for the old strings of libstdc++, so only the system calls " +
			"beneath ADIOS2 are counted; use a build for libstdc++")
		return
	}
	for symbol := range s.file.Symbols() {
		if symbol.IsFunction() && string(unversioned(symbol)) == adios2SelectBlock {
			s.plan.SelectionOffset, s.plan.BlockSelection = s.code.StoredConstant(symbol.Range())
		}
	}
	if s.plan.SelectionOffset == 0 {
		s.warn("the layout of its ADIOS2 variables is unknown, so puts and gets have no bytes; use ADIOS2 2.8 to 2.12")
	}
}

package digest

import (
	"path"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
)

// IsLibrary is true for HDF5, netCDF and ADIOS2 calls.
func (p *Path) IsLibrary() bool {
	return p.Layer == profile.LayerHDF5 || p.Layer == profile.LayerNetCDF || p.Layer == profile.LayerADIOS2
}

// IsStorage is true for the outermost MPI-IO, stdio or system call on a path.
func (p *Path) IsStorage() bool {
	below := func(p *Path) bool { return p.IsIO() && !p.IsLibrary() }
	return below(p) && p.Ancestor(below) == nil
}

// IsMetadata is true at or beneath a library call that moves no dataset's values.
func (p *Path) IsMetadata() bool {
	if !p.IsLibrary() {
		p = p.Ancestor((*Path).IsLibrary)
	}
	switch {
	case p == nil:
		return false
	case p.Layer == profile.LayerADIOS2:
		return p.Op == profile.OpOpen || p.Op == profile.OpOther // Its close writes what is left of the values.
	case p.IsTransfer():
		return strings.HasPrefix(p.Name, "H5A") || strings.Contains(p.Name, "_att")
	}
	// H5Dclose writes cached chunks, and PnetCDF's wait what was posted.
	return p.Family != "H5Dclose" && p.Op != profile.OpWait
}

// IsDataTransfer is true for the reads and writes that are not of metadata.
func (p *Path) IsDataTransfer() bool { return p.IsTransfer() && !p.IsMetadata() }

// looksLikeData stands in for profile.Path.Data in the parts that lack it.
func (p *Path) looksLikeData() bool {
	moves := func(p *Path) bool { return p.IsLibrary() && (p.IsDataTransfer() || p.Family == "H5Dclose") }
	return moves(p) && p.Ancestor(moves) == nil
}

// InCollective is true at or beneath a collective MPI-IO call, where one rank works for others.
func (p *Path) InCollective() bool {
	collective := func(p *Path) bool { return p.Layer == profile.LayerMPIIO && p.Collective }
	return collective(p) || p.Ancestor(collective) != nil
}

// IsIndependent is true for the transfers beneath the libraries in which a rank waits for no other.
func (p *Path) IsIndependent() bool { return p.IsTransfer() && p.IsStorage() && !p.Collective }

// Caller is the I/O call that the program itself made, at or around p.
func (p *Path) Caller() *Path {
	if outer := p.Ancestor((*Path).OutermostIO); outer != nil {
		return outer
	}
	return p
}

var (
	systemFolders = []string{
		"/etc/", "/lib/", "/lib64/", "/usr/bin/", "/usr/lib/", "/usr/lib64/", "/usr/share/", "/usr/local/lib/",
		"/usr/local/share/",
	}
	softwareMarks   = []string{"/lib/python", "/lib64/python", "/site-packages/", "/__pycache__/", ".so."}
	softwareEndings = []string{".py", ".pyc", ".so"}
)

func isSoftware(name string) bool {
	return slices.ContainsFunc(systemFolders, func(folder string) bool { return strings.HasPrefix(name, folder) }) ||
		slices.ContainsFunc(softwareMarks, func(mark string) bool { return strings.Contains(name, mark) }) ||
		slices.Contains(softwareEndings, path.Ext(name))
}

// IsSoftware is true where a program loads its own code and settings, as Python does at start-up.
func (c *Call) IsSoftware() bool {
	if !c.file.software {
		return false
	}
	caller := c.Path.Caller()
	return caller.Layer != profile.LayerMPIIO && !caller.IsLibrary()
}

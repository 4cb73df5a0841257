package findings

import (
	"path"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

var (
	systemFolders   = []string{"/etc/", "/lib/", "/lib64/", "/usr/bin/", "/usr/lib/", "/usr/lib64/", "/usr/share/", "/usr/local/lib/", "/usr/local/share/"}
	softwareMarks   = []string{"/lib/python", "/lib64/python", "/site-packages/", "/__pycache__/", ".so."}
	softwareEndings = []string{".py", ".pyc", ".so"}
)

// isSoftware is true where a program loads its own code and settings, as Python does at start-up.
func isSoftware(c *digest.Call) bool {
	return outermost(c.Path).Layer != profile.LayerMPIIO && !isLibrary(outermost(c.Path)) &&
		(slices.ContainsFunc(systemFolders, func(folder string) bool { return strings.HasPrefix(c.File, folder) }) ||
			slices.ContainsFunc(softwareMarks, func(mark string) bool { return strings.Contains(c.File, mark) }) ||
			slices.Contains(softwareEndings, path.Ext(c.File)))
}

// outermost is the I/O call that the program itself made, at or around p.
func outermost(p *digest.Path) *digest.Path {
	if outer := p.Ancestor((*digest.Path).OutermostIO); outer != nil {
		return outer
	}
	return p
}

func isLibrary(p *digest.Path) bool {
	return p.Layer == profile.LayerHDF5 || p.Layer == profile.LayerNetCDF
}

func isSystemCall(p *digest.Path) bool { return p.Layer == profile.LayerPOSIX }

func isSystemRead(p *digest.Path) bool { return isSystemCall(p) && p.Op == profile.OpRead }

func isSystemWrite(p *digest.Path) bool { return isSystemCall(p) && p.Op == profile.OpWrite }

// isStorage is true for the first call beneath HDF5 and netCDF, whose size is the caller's choice.
func isStorage(p *digest.Path) bool {
	below := func(p *digest.Path) bool { return p.IsIO() && !isLibrary(p) }
	return below(p) && p.Ancestor(below) == nil
}

// isMetadata is true at or beneath a library call that moves no dataset's values.
func isMetadata(p *digest.Path) bool {
	if !isLibrary(p) {
		p = p.Ancestor(isLibrary)
	}
	switch {
	case p == nil:
		return false
	case p.IsTransfer():
		return strings.HasPrefix(p.Name, "H5A") || strings.Contains(p.Name, "_att")
	}
	// H5Dclose writes cached chunks, and PnetCDF's wait what was posted.
	return p.Family != "H5Dclose" && p.Op != profile.OpWait
}

func isDataTransfer(p *digest.Path) bool { return p.IsTransfer() && !isMetadata(p) }

// isOwnTransfer is true for the program's own call, even from a callback of H5Literate.
func isOwnTransfer(p *digest.Path) bool {
	return isDataTransfer(p) && p.Ancestor(isDataTransfer) == nil
}

// inCollective is true at or beneath a collective MPI-IO call, where one rank works for others.
func inCollective(p *digest.Path) bool {
	collective := func(p *digest.Path) bool { return p.Layer == profile.LayerMPIIO && p.Collective }
	return collective(p) || p.Ancestor(collective) != nil
}

// byLayer holds a piece of advice for each interface that a program may be using.
type byLayer map[string]string

// at picks the advice for the outermost layer on a path that has any.
func (advice byLayer) at(p *digest.Path) string {
	chosen := advice[profile.LayerPOSIX]
	for ; p != nil; p = p.Parent {
		if own, ok := advice[p.Layer]; ok {
			chosen = own
		}
	}
	return chosen
}

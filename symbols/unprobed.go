package symbols

import (
	"debug/elf"
	"io"
	"slices"
	"strings"

	"iotrace/symbols/internal/elffile"
)

func requestedFamilies(request Request) []*family {
	wanted := map[*family]bool{}
	for name := range request.Symbols {
		wanted[familyOf(name)] = true
	}
	wanted[mpi] = wanted[mpi] || wanted[mpiIO]
	return slices.DeleteFunc(slices.Clone(families), func(f *family) bool { return !wanted[f] })
}

// familiesIn names the requested families that show one of their signs in the data.
func familiesIn(data io.Reader, request Request, signs func(*family) []string) string {
	var all []string
	for _, f := range families {
		all = append(all, signs(f)...)
	}
	if len(all) == 0 {
		return ""
	}
	found := elffile.FindCStrings(data, all)
	if len(found) == 0 {
		return ""
	}
	var names []string
	for _, f := range requestedFamilies(request) {
		if slices.ContainsFunc(signs(f), func(sign string) bool { return found[sign] }) {
			names = append(names, f.name)
		}
	}
	return strings.Join(names, ", ")
}

// warnOfStrippedLibraries looks for libraries that were linked into a file and
// then lost their symbols. For speed, a shared library is searched only for those whose imports it has.
func (s *scan) warnOfStrippedLibraries() {
	if !s.file.IsStripped() {
		return
	}
	isProgram, static := s.file.IsProgram(), s.file.IsStatic()
	isMPI := func(name string) bool { return strings.HasPrefix(name, "libmpi") }
	names := familiesIn(s.file.Constants(), s.request, func(f *family) []string {
		switch {
		case s.defines(f.markers...), s.implemented[f]:
			return nil // It exports the library's functions.
		case !isProgram && !s.mentions(f.imports...):
			return nil
		case !isProgram && f == mpi && slices.ContainsFunc(s.file.Strings(elf.DT_NEEDED), isMPI):
			return nil // Its bindings and components hold its strings too.
		case static && isProgram:
			return slices.Concat(f.signatures, f.hints)
		}
		return f.signatures
	})
	// Every static program but Go's has a C library.
	if static && !s.file.HasSection(".go.buildinfo") && slices.Contains(requestedFamilies(s.request), stdio) {
		names = strings.TrimPrefix(names+", "+stdio.name, ", ")
	}
	if names != "" {
		s.warn("it is stripped and has %s linked in statically, so those calls cannot be probed; use an "+
			"unstripped build", names)
	}
}

// foreignPlan is for a file of another architecture or word size.
func foreignPlan(file io.Reader, request Request) *Plan {
	names := familiesIn(file, request, func(f *family) []string { return slices.Concat(f.signatures, f.markers) })
	if names == "" {
		return &Plan{}
	}
	return &Plan{Warnings: []string{
		"it is built for another architecture or for 32 bits, so its " + names +
			" calls cannot be probed; use a native 64-bit build",
	}}
}

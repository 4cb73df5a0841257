package doctor

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/internal/launchers"
	"iotrace/symbols"
	"iotrace/symbols/catalog"
)

var tracedLibrary = regexp.MustCompile(`^lib(hdf5|p?netcdf|mpi).*\.so`)

// checkLibraries checks the HDF5, netCDF and MPI libraries that this environment offers.
func checkLibraries(report func(result)) {
	// Modules, Spack and conda often set only PATH.
	var folders []string
	for _, tool := range append(launchers.Commands(), "h5dump", "ncdump", "ncmpidump") {
		if path, err := exec.LookPath(tool); err == nil {
			folders = append(folders, filepath.Join(path, "../../lib"), filepath.Join(path, "../../lib64"))
		}
	}
	if !checkFiles(symbols.Installed(tracedLibrary, os.Environ(), folders), report) {
		report(result{absent, "library", "no HDF5, netCDF or MPI in the usual places",
			"Load your modules, or run iotrace doctor PROGRAM."})
	}
}

// checkProgram checks a program and the libraries that it would load at its start.
func checkProgram(name string, report func(result)) {
	path := name
	info, err := os.Stat(path)
	if found, _ := exec.LookPath(name); err != nil && found != "" {
		path = found
		info, err = os.Stat(path)
	}
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", path)
	}
	if err != nil {
		report(result{failed, "program", err.Error(), "Name a program or library."})
		return
	}
	program, err := elf.Open(path)
	if err != nil {
		detail := path + " is not an ELF program or library, or is damaged"
		if errors.Is(err, os.ErrPermission) {
			detail = err.Error()
		}
		report(result{failed, "program", detail,
			"Name a readable ELF file. For a script, name the program or module that it runs."})
		return
	}
	defer program.Close()
	hasLoader := slices.ContainsFunc(program.Progs, func(segment *elf.Prog) bool {
		return segment.Type == elf.PT_INTERP
	})
	if sonames, _ := program.DynString(elf.DT_SONAME); !hasLoader && program.Entry != 0 && len(sonames) == 0 {
		report(result{warned, "program", path + " is statically linked, so only the bpf engine can trace it",
			"Use sudo or the node service, or link it dynamically."})
	}
	libraries := symbols.Dependencies(path, os.Environ())
	needed, _ := program.ImportedLibraries() // The scan reports a damaged file.
	missing := slices.DeleteFunc(needed, func(name string) bool {
		return slices.ContainsFunc(libraries, func(path string) bool {
			return filepath.Base(path) == filepath.Base(name)
		})
	})
	if len(missing) > 0 {
		detail := fmt.Sprintf("%s needs %s, which cannot be found", path, strings.Join(missing, " and "))
		report(result{failed, "program", detail, "Load the modules that it was built with, or set LD_LIBRARY_PATH."})
	}
	if !checkFiles(append([]string{path}, libraries...), report) && len(missing) == 0 {
		report(result{absent, "library", path + " starts without HDF5, netCDF or MPI",
			"Its system calls are traced, and so is any such library that it loads later."})
	}
}

// checkFiles reports on the files that hold traced functions or have a fault, and says whether there were any.
func checkFiles(paths []string, report func(result)) (found bool) {
	layers := []string{profile.LayerHDF5, profile.LayerNetCDF, profile.LayerADIOS2, profile.LayerMPIIO,
		profile.LayerMPI}
	functions, _ := catalog.Select(layers) // These layers exist.
	request := symbols.Request{Symbols: catalog.BySymbol(functions)}
	for _, path := range paths {
		plan, err := symbols.ScanPath(path, request)
		if err != nil {
			plan = &symbols.Plan{Warnings: []string{fmt.Sprintf("%v; reinstall it, or make it readable", err)}}
		}
		if detail := describe(plan, functions); detail != "" {
			report(result{verdict: passed, check: "library", detail: path + ": " + detail})
			found = true
		}
		for _, warning := range plan.Warnings {
			report(result{verdict: warned, check: "library", detail: path + ": " + warning})
			found = true
		}
	}
	return found
}

func describe(plan *symbols.Plan, functions []catalog.Function) string {
	counts := map[string]int{}
	for _, probe := range plan.Probes {
		if function := &functions[probe.Function]; function.Flags&catalog.FlagSilent == 0 {
			counts[function.Layer]++
		}
	}
	var parts []string
	for _, layer := range catalog.Layers() {
		if counts[layer] > 0 {
			parts = append(parts, fmt.Sprint(counts[layer], " ", layer))
		}
	}
	if len(parts) == 0 {
		return ""
	}
	text := strings.Join(parts, " and ") + " functions"
	if plan.ABI != symbols.UnknownABI {
		text += fmt.Sprintf(" (%v)", plan.ABI)
	}
	return text
}

package findings

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
)

type language int

const (
	inC language = iota
	inCpp
	inFortran
	inPython
)

// A dialect is the language and the library in which a cure is spelled.
type dialect struct {
	language language
	isNetCDF bool
	// imported holds the Python packages that the program has read.
	imported map[string]bool
}

var fortranSource = regexp.MustCompile(`(?i)\.(f|for|ftn|fpp|f77|f9[05]|f03|f[01]8)$`)

// fortranSymbol matches the names that gfortran gives to procedures: in a module, external and contained.
var fortranSymbol = regexp.MustCompile(`_MOD_|_$|^\w+\.\d+$`)

// languageOf goes by the source file or, without debug information, by the compiler's name for the function.
func languageOf(site digest.Site) language {
	name := site.Function
	switch extension := path.Ext(site.File); {
	case extension == ".py":
		return inPython
	case slices.Contains([]string{".cpp", ".cxx", ".cc", ".C", ".hpp", ".hh"}, extension), strings.Contains(name, "::"):
		return inCpp
	case fortranSource.MatchString(site.File),
		site.Line == 0 && fortranSymbol.MatchString(name):
		return inFortran
	}
	return inC
}

// dialectOf goes by the line that made a call or, if that is unknown, by the program's costliest line.
func (r *run) dialectOf(c *digest.Call) dialect {
	d := dialect{isNetCDF: r.isNetCDF(c), imported: r.imported()}
	sites := slices.DeleteFunc(r.SitesOf(c), func(site digest.SiteTime) bool { return !site.Known() })
	if len(sites) == 0 {
		sites = r.Sites()
	}
	var program string
	if rank := c.Spread.MaxRank; rank != nil {
		program = rank.Program
	}
	switch caller := c.Path.Caller().Family; {
	case strings.HasPrefix(program, "python"), strings.HasSuffix(program, ".py"):
		d.language = inPython
	case strings.HasPrefix(caller, "Fortran"):
		d.language = inFortran
	case strings.Contains(caller, "stream"):
		d.language = inCpp
	case len(sites) > 0:
		d.language = languageOf(sites[0].Site)
	}
	return d
}

// pythonPackages lists those from which a run has read a module.
func pythonPackages(d *digest.Digest) map[string]bool {
	found := map[string]bool{}
	for _, file := range d.Files {
		if _, below, isModule := strings.Cut(file.Name, "-packages/"); isModule && file.Reads > 0 {
			name, _, _ := strings.Cut(below, "/")
			found[name] = true
		}
	}
	return found
}

// isNetCDF goes by the file, as netCDF also calls HDF5 from functions that are not traced.
func (r *run) isNetCDF(c *digest.Call) bool {
	return c.Path.Caller().IsLibrary() && r.netcdfFiles[c.File]
}

// cure words a change that a finding asks for. A test must apply each text that stands in a call of it, or in a code:
// TestEveryCureIsProved looks for them.
func cure(format string, values ...any) string { return fmt.Sprintf(format, values...) }

// A code holds one cure in each language. C's stands in for those that are empty. Python's is for h5py or netCDF4.
type code struct{ c, cpp, fortran, python, xarray, pytables string }

// pick gives a cure in each library that the program may have used for the call, as a profile tells only what it has
// imported.
func (d dialect) pick(cure code) string {
	text := cmp.Or([...]string{cure.c, cure.cpp, cure.fortran, cure.python}[d.language], cure.c)
	switch {
	case d.language != inPython:
	case d.imported["xarray"] && cure.xarray != "":
		return text + ", or with xarray " + cure.xarray
	case d.usesOnlyPyTables() && cure.pytables != "":
		return cure.pytables
	case d.usesOnlyPyTables() && strings.Contains(text, "h5py"):
		return text + ", if PyTables has the like"
	case d.imported["tables"] && cure.pytables != "":
		return text + ", or with PyTables " + cure.pytables
	}
	return text
}

// usesOnlyPyTables is true also for pandas, whose HDF5 files go through it.
func (d dialect) usesOnlyPyTables() bool {
	return d.imported["tables"] && !d.imported["h5py"] && !d.isNetCDF
}

// either picks from the cure for the library in use.
func (d dialect) either(hdf5, netcdf code) string {
	if d.isNetCDF {
		return d.pick(netcdf)
	}
	return d.pick(hdf5)
}

var pythonNames = map[string]string{
	"H5Fopen": "h5py.File", "H5Fcreate": "h5py.File", "H5Fflush": "file.flush()",
	"H5Dflush": "dataset.flush()",
	"nc_open":  "netCDF4.Dataset", "nc_create": "netCDF4.Dataset", "nc_sync": "dataset.sync()", "fsync": "os.fsync",
}

const pytablesOpen = "open_file or pandas.HDFStore (which each to_hdf and read_hdf opens)"

var pytablesNames = map[string]string{
	"H5Fopen": pytablesOpen, "H5Fcreate": pytablesOpen, "H5Fflush": "flush, append or to_hdf",
}

// callerOf is the name under which the program made the outermost call around another.
func (r *run) callerOf(c *digest.Call) string {
	name := c.Path.Caller().Label()
	if name == "openat" {
		return "open"
	}
	switch d := r.dialectOf(c); {
	case d.language == inPython && d.usesOnlyPyTables() && pytablesNames[name] != "":
		return pytablesNames[name]
	case d.language == inPython && d.imported["tables"] && !d.isNetCDF && pytablesNames[name] != "":
		return pythonNames[name] + ", or PyTables' " + pytablesNames[name] + ","
	case d.language == inPython && d.imported["xarray"] && (name == "nc_open" || name == "nc_create"):
		return pythonNames[name] + " or xarray's open_dataset or to_netcdf"
	case d.language == inPython:
		return cmp.Or(pythonNames[name], name)
	case d.language != inFortran:
	case name == "nc_open", name == "nc_create", name == "nc_sync":
		return "nf90" + strings.TrimPrefix(name, "nc")
	case strings.HasPrefix(name, "H5"):
		return strings.ToLower(name) + "_f"
	}
	return name
}

// mpiioSwitch words a setting for the job's MPI-IO library, or for both if that is unknown. Each ignores the other's.
func (r *run) mpiioSwitch(c *digest.Call, ompioSetting string, romioHints ...string) string {
	ompio := "set " + ompioSetting + " in the environment"
	var calls []string
	for _, hint := range romioHints {
		calls = append(calls, r.dialectOf(c).pick(code{
			c:       fmt.Sprintf(`MPI_Info_set(info, "%s", "disable")`, hint),
			fortran: fmt.Sprintf(`call MPI_Info_set(info, '%s', 'disable', status)`, hint),
			python:  fmt.Sprintf(`info.Set("%s", "disable")`, hint),
		}))
	}
	romio := "open the file with " + strings.Join(calls, "; ")
	switch {
	case slices.Equal(r.MPIIO, []string{profile.MPIIOOmpio}):
		return ompio
	case slices.Equal(r.MPIIO, []string{profile.MPIIORomio}):
		return romio
	}
	return "with Open MPI's ompio " + ompio + ", and with ROMIO (MPICH, Intel MPI, Cray) " + romio
}

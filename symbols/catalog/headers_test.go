package catalog

import (
	"flag"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"iotrace/internal/testenv"
)

var otherHeaders = flag.String("headers", "", "a further `folder` with mpi.h and hdf5.h to check the catalog against")

type prototype struct {
	result     string
	parameters []string
}

var (
	declaration = regexp.MustCompile(`\b(\w+)\s+((?:H5|MPI_|nc_|ncmpi_)\w+)\s*\(((?:[^()]|\([^()]*\))*)\)`)
	arraySuffix = regexp.MustCompile(`(\w+)\s*(\[\w*\])+`)
)

// prototypes spells parameters alike: without const, and with arrays as pointers.
func prototypes(t *testing.T, command []string, headers string) map[string]prototype {
	t.Helper()
	testenv.RequireTools(t, command[0])
	compiler := exec.Command(command[0], append(command[1:], "-E", "-P", "-xc", "/dev/stdin")...)
	compiler.Stdin = strings.NewReader("#include <" + strings.Join(strings.Fields(headers), ">\n#include <") + ">\n")
	text, err := compiler.Output()
	testenv.Require(t, err == nil, "%s cannot find %s: run make setup", command[0], headers)
	found := map[string]prototype{}
	for _, match := range declaration.FindAllStringSubmatch(string(text), -1) {
		p := prototype{result: match[1]}
		for parameter := range strings.SplitSeq(arraySuffix.ReplaceAllString(match[3], "*$1"), ",") {
			parameter = strings.NewReplacer("const ", "", "*", " * ").Replace(parameter)
			p.parameters = append(p.parameters, strings.Join(strings.Fields(parameter), " "))
		}
		found[match[2]] = p
	}
	return found
}

// expectations gives a pattern for the parameter at each position that a row reads.
func expectations(row *Function) map[string]uint8 {
	handle := map[Handles]string{
		HandlesHDF5: "hid_t", HandlesNetCDF: "int", HandlesPnetCDF: "int", HandlesMPIFile: "MPI_File",
		HandlesMPI: "MPI_(Comm|Win|Group|Request)",
	}[row.Handles]
	count, passed := "int", handle+` \w+`
	if row.Flags&FlagWideCount != 0 {
		count = "MPI_Count"
	}
	if row.Handles == HandlesHDF5 {
		count = "H5FD_mpio_xfer_t"
	}
	if row.Flags&FlagHandlePointer != 0 {
		passed = handle + ` \* \w+`
	}
	plural := ""
	if row.Size == SizeListed {
		count, plural = count+` \*`, "s"
	}
	out, buffer := handle, `void \* \w*buf`
	key, color := `int (key|reorder)`, `int (color|split_type)`
	switch {
	case row.Flags&FlagNonblocking != 0:
		out = "MPI_Request"
	case row.Flags&FlagSeveral != 0 && row.Handles == HandlesHDF5:
		count = "size_t"
	case row.Effect == EffectView:
		key, color = "MPI_Datatype etype", "MPI_Datatype filetype"
	case row.Effect == EffectVariable:
		key, color = "nc_type xtype", "int ndims"
	case row.Effect == EffectOpenUnnamed:
		count, key, buffer = "(haddr_t|H5O_token_t)", `H5R_type_t \w+`, `(void|H5R_ref_t) \* ref\w*`
	}
	a := row.Args
	switch {
	case row.Effect == EffectCombine:
		key = "H5S_seloper_t op"
	case row.Flags&FlagSelects != 0 && row.Handles != HandlesHDF5:
		const list = `(size_t|ptrdiff_t|MPI_Offset) \* `
		return map[string]uint8{
			"int ncid": a.Handle, "int varid": a.Other,
			list + "(start|index)p?": a.Count, list + "countp?": a.List, list + "stridep?": a.Out,
		}
	}
	return map[string]uint8{
		"(?#handle)" + passed: a.Handle, "(?#other)" + passed: a.Other, `char \* \w+`: a.Name, out + ` \* \w+`: a.Out,
		buffer: a.Buffer, count + ` \w*(count|n|ndims|mode|addr|token)` + plural: a.Count,
		"(?#alternative)" + count + ` \w*count` + plural: a.AltCount,
		`MPI_Datatype \w+`: a.Type, `MPI_Datatype \w*type`: a.AltType, `MPI_Offset offset`: a.Offset,
		`int (dest|source|root|target_rank)`: a.Peer, `int \w*tag`: a.Tag, `int source`: a.Source,
		`MPI_Status \* \w*status(es)?`: a.Status,
		key:                            a.Key, color: a.Color, `(int|MPI_Request) \* \w+`: a.List,
	}
}

var label = regexp.MustCompile(`\(\?#\w+\)`)

func mismatches(row *Function, declared prototype) (faults []string) {
	for pattern, position := range expectations(row) {
		if position == 0 {
			continue
		}
		parameter := "nothing"
		if int(position) <= len(declared.parameters) {
			parameter = declared.parameters[position-1]
		}
		if !regexp.MustCompile("^" + label.ReplaceAllString(pattern, "") + "$").MatchString(parameter) {
			faults = append(faults, fmt.Sprintf("argument %d is %q, want %s", position, parameter, pattern))
		}
	}
	// The low half of a name's length has its sign.
	results := map[Result]string{ResultNegativeInt: " herr_t htri_t int ssize_t ",
		ResultNegativeLong: " hid_t ssize_t hssize_t hsize_t ", ResultNonzeroInt: " int "}
	if !strings.Contains(results[row.Result], " "+declared.result+" ") {
		faults = append(faults, "the result is "+declared.result)
	}
	return faults
}

func TestRowsMatchTheLibrariesHeaders(t *testing.T) {
	rows, err := Select(Layers())
	if err != nil {
		t.Fatal(err)
	}
	sets := map[string][]string{
		"mpi.h hdf5.h":                          {"mpicc.mpich", "-I/usr/include/hdf5/mpich"},
		"mpi.h netcdf.h netcdf_par.h pnetcdf.h": {"mpicc.openmpi", "-I/usr/lib/x86_64-linux-gnu/netcdf/mpi/include"},
	}
	if *otherHeaders != "" {
		sets["hdf5.h mpi.h"] = []string{"gcc", "-I" + *otherHeaders}
	}
	for headers, command := range sets {
		declared, checked := prototypes(t, command, headers), 0
		for i := range rows {
			if p, ok := declared[rows[i].Name]; ok {
				checked++
				for _, fault := range mismatches(&rows[i], p) {
					t.Errorf("%s in %s: %s", rows[i].Name, headers, fault)
				}
			}
		}
		if t.Logf("%d rows are declared in %s", checked, headers); checked < 300 {
			t.Errorf("too few prototypes were recognised in %s", headers)
		}
	}
}

package aggregate

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"iotrace/aggregate/internal/output"
	"iotrace/aggregate/profile"
)

// profileFiles lists the files that path stands for: itself, or those in a
// folder that are named *.iotrace and are not hidden, as temporary files are.
func profileFiles(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	var files []string
	for _, entry := range entries {
		name := entry.Name()
		// Opening a FIFO that nobody writes would never return.
		plain := entry.Type()&^fs.ModeSymlink == 0
		if plain && strings.HasSuffix(name, profile.Extension) && !strings.HasPrefix(name, ".") {
			files = append(files, strings.TrimRight(path, "/")+string(filepath.Separator)+name)
		}
	}
	return files, nil
}

func unreadable(path string, err error) error {
	return fmt.Errorf("%q: %w; give a profile that you can read, or a folder of them", path, errors.Unwrap(err))
}

// signatures begin the files that no report could be mistaken for.
var signatures = map[string]string{
	"\x89HDF\r\n": "an HDF5 file", "CDF\x01": "a netCDF file", "CDF\x02": "a netCDF file", "CDF\x05": "a netCDF file",
	"\x7fELF": "a program", "#!": "a script", "\x93NUMPY": "a NumPy file",
}

// sourceEndings mark the text that people write themselves.
var sourceEndings = strings.Fields(`.c .h .cc .cpp .cxx .hpp .cu .f .for .f77 .f90 .f95 .f03 .f08 .nml
	.py .ipynb .jl .r .m .go .rs .sh .sbatch .slurm .pbs`)

// SaveReport leaves at path either its old content or all that write writes. A link is followed, and a device or
// pipe is written through. It refuses to replace a profile, a data file, a program or its source, or a file of the
// profiles' jobs.
func SaveReport(path string, write func(io.Writer) error, about ...profile.Profile) error {
	target, err := output.Find(path)
	if err != nil {
		return err
	}
	if !target.Stream {
		if what := preciousContent(target.Path, about); what != "" {
			return fmt.Errorf("-o %q would overwrite %s: name another file", path, what)
		}
	}
	return target.Replace(write)
}

// RemoveUnfinished removes the temporary files of the profiles and reports that are being saved. The process must end.
func RemoveUnfinished() { output.RemoveUnfinished() }

func preciousContent(path string, about []profile.Profile) string {
	head := string(output.Head(path, 8))
	if head == "" {
		return ""
	}
	// A damaged profile is still known by its name.
	if output.IsProfile(path) || filepath.Ext(path) == profile.Extension {
		return "a profile"
	}
	if slices.Contains(sourceEndings, strings.ToLower(filepath.Ext(path))) {
		return "source code"
	}
	for signature, what := range signatures {
		if strings.HasPrefix(head, signature) {
			return what
		}
	}
	path, _ = filepath.Abs(path) // Without a working folder no name matches.
	path, _ = filepath.EvalSymlinks(path)
	for _, p := range about {
		for part, err := range p.Parts() {
			if err == nil && slices.ContainsFunc(part.Files, func(f profile.File) bool { return f.Name == path }) {
				return "a file that the traced job used"
			}
		}
	}
	return ""
}

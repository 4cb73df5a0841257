// Package standard writes the layout of the timers that people patch into
// HDF5's source by hand.
package standard

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

const (
	write    = "MPI_File_write_at"
	read     = "MPI_File_read_at"
	create   = "H5Fcreate"
	truncate = "H5FD_truncate"
	setSize  = "MPI_File_set_size"
	// elsewhere is the context of a transfer that is in none of the others.
	elsewhere = "other contexts"
)

// contexts are in the order in which they claim a transfer.
var contexts = []string{"H5Dwrite", "H5Dread", "H5Dclose", "H5Fclose"}

// A block is a family of functions, within a context if it is a transfer.
type block struct{ family, context string }

type tally struct {
	time, calls, collective int64
	estimated, untimed      bool
}

type tallies map[block]tally

// Write prints every block, zeros too, and then what makes the figures incomplete.
func Write(w io.Writer, d *digest.Digest) error {
	counted := count(d)
	var out strings.Builder
	plain := func(title, family string) { counted[block{family: family}].print(&out, "", title, false) }
	transfers := func(family, context string) {
		indent, where := "  ", context+"()"
		if context == elsewhere {
			indent, where = "", context
		}
		counted[block{family, context}].print(&out, indent, family+"(_all) within "+where, true)
	}
	for _, context := range contexts {
		plain(context+"()", context)
		transfers(write, context)
		transfers(read, context)
	}
	transfers(write, elsewhere)
	transfers(read, elsewhere)
	plain("MPI_File_sync()", "MPI_File_sync")
	plain("H5FD_mpio_truncate() (after eoa check)", truncate)
	plain("MPI_File_close()", "MPI_File_close")
	plain(create+"()", create)
	transfers(write, create)
	for _, warning := range d.Warnings {
		if warning.Incomplete {
			out.WriteString(text.Wrap("Incomplete: ", warning.Text))
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func count(d *digest.Digest) tallies {
	counted := tallies{}
	for _, path := range d.Paths {
		family, collective := strings.CutSuffix(path.Family, "_all")
		switch {
		case path.Within(family) || path.Within(family+"_all"):
		case family == write || family == read:
			counted.add(block{family, contextOf(path, family)}, path, collective)
		case family != truncate || resizes(path):
			counted.add(block{family: path.Family}, path, false)
		}
	}
	return counted
}

func contextOf(path *digest.Path, family string) string {
	if i := slices.IndexFunc(contexts, path.Within); i >= 0 {
		return contexts[i]
	}
	if family == write && path.Within(create) {
		return create
	}
	return elsewhere
}

// resizes tells the MPI-IO driver's truncations from those of other drivers.
func resizes(path *digest.Path) bool {
	return slices.ContainsFunc(path.Children, func(child *digest.Path) bool {
		return child.Family == setSize && child.Calls > 0
	})
}

func (t tallies) add(b block, path *digest.Path, collective bool) {
	sum := t[b]
	sum.time += path.Time
	sum.calls += path.Calls
	if collective {
		sum.collective += path.Calls
	}
	sum.estimated = sum.estimated || path.Estimated
	sum.untimed = sum.untimed || path.Untimed
	t[b] = sum
}

func (t tally) print(w *strings.Builder, indent, title string, transfers bool) {
	var mark, timeMark string
	if t.estimated {
		mark, timeMark = " (estimated)", " (estimated)"
	}
	if t.untimed {
		timeMark += " (some calls were not timed)"
	}
	fmt.Fprintf(w, "%s%s:\n", indent, title)
	fmt.Fprintf(w, "%s  Total wall time: %.6fs%s\n", indent, text.Seconds(t.time), timeMark)
	fmt.Fprintf(w, "%s  Total num calls: %d%s\n", indent, t.calls, mark)
	if transfers {
		fmt.Fprintf(w, "%s  Num collective : %d%s\n", indent, t.collective, mark)
	}
}

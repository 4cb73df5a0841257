package harness

import (
	"path"
	"slices"
	"strings"
)

// A Row is one element of a report's "calls". Its Rank is nil for a launcher.
type Row struct {
	Rank    *int     `json:"rank"`
	Path    []string `json:"path"`
	File    string   `json:"file"`
	Object  string   `json:"object"`
	Aligned int64    `json:"aligned_calls"`
	Total
}

// A Total is the sum of some rows.
type Total struct {
	Calls       int64   `json:"calls"`
	Bytes       int64   `json:"bytes"`
	Errors      int64   `json:"errors"`
	Seconds     float64 `json:"seconds"`
	SelfSeconds float64 `json:"self_seconds"`
}

// Function returns the last name of the path.
func (r Row) Function() string { return r.Path[len(r.Path)-1] }

// JoinedPath returns the path as "outer/inner".
func (r Row) JoinedPath() string { return strings.Join(r.Path, "/") }

// Rows are narrowed step by step and then added up: rows.Rank(0).Path("H5Dwrite").Sum().
type Rows []Row

// Where keeps the rows that pass a test.
func (rows Rows) Where(keep func(Row) bool) Rows {
	return slices.DeleteFunc(slices.Clone(rows), func(r Row) bool { return !keep(r) })
}

// Ranked leaves out the rows of launchers and wrapper scripts.
func (rows Rows) Ranked() Rows { return rows.Where(func(r Row) bool { return r.Rank != nil }) }

// Rank keeps the rows of one rank.
func (rows Rows) Rank(rank int) Rows {
	return rows.Where(func(r Row) bool { return r.Rank != nil && *r.Rank == rank })
}

// Path keeps the rows whose whole path matches a glob, such as "H5Dwrite/MPI_File_write_at*".
func (rows Rows) Path(glob string) Rows {
	return rows.Where(func(r Row) bool { return matches(glob, r.JoinedPath()) })
}

// Function keeps the calls, wherever they were made, of the functions that match a glob.
func (rows Rows) Function(glob string) Rows {
	return rows.Where(func(r Row) bool { return matches(glob, r.Function()) })
}

// Within keeps the calls made at any depth inside a function that matches a glob.
func (rows Rows) Within(glob string) Rows {
	return rows.Where(func(r Row) bool {
		return slices.ContainsFunc(r.Path[:len(r.Path)-1], func(name string) bool { return matches(glob, name) })
	})
}

// File keeps the rows of the file with this absolute name.
func (rows Rows) File(name string) Rows {
	return rows.Where(func(r Row) bool { return r.File == name })
}

// Object keeps the rows of the dataset or variable with this full path.
func (rows Rows) Object(name string) Rows {
	return rows.Where(func(r Row) bool { return r.Object == name })
}

// Sum adds up the rows.
func (rows Rows) Sum() Total {
	var sum Total
	for _, r := range rows {
		sum.Calls += r.Calls
		sum.Bytes += r.Bytes
		sum.Errors += r.Errors
		sum.Seconds += r.Seconds
		sum.SelfSeconds += r.SelfSeconds
	}
	return sum
}

func matches(glob, name string) bool {
	matched, err := path.Match(glob, name)
	if err != nil {
		panic(err)
	}
	return matched
}

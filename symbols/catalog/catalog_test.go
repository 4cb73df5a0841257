package catalog

import (
	"slices"
	"strings"
	"testing"
)

func TestEverySymbolHasOneRow(t *testing.T) {
	rows, err := Select(Layers())
	if err != nil {
		t.Fatal(err)
	}
	seen := map[string]bool{}
	for _, row := range rows {
		for _, symbol := range slices.Concat(row.Symbols, row.InlineSymbols) {
			if seen[symbol] {
				t.Errorf("%s has two rows", symbol)
			}
			seen[symbol] = true
		}
		if row.Size == SizeTyped && row.Args.Type == 0 {
			t.Errorf("%s has a typed size and no datatype", row.Name)
		}
	}
	t.Logf("%d rows", len(rows))
}

func TestOptInRowsAreTimedOnlyWhenAskedFor(t *testing.T) {
	timed := func(layers, name string) bool {
		rows, err := Select(strings.Split(layers, ","))
		if err != nil {
			t.Fatal(err)
		}
		for _, row := range rows {
			if row.Name == name {
				return row.Flags&FlagSilent == 0
			}
		}
		return false
	}
	for _, c := range []struct {
		layers, name string
		want         bool
	}{
		{"hdf5", "MPI_Init", false}, {"mpi", "MPI_Init", true}, {"mpi", "MPI_Test", false},
		{"mpi-poll", "MPI_Test", true},
		{"mpi-poll", "MPI_Send", true}, {"mpi", "MPI_Group_incl", false}, {"mpi-light", "MPI_Group_incl", true},
	} {
		if got := timed(c.layers, c.name); got != c.want {
			t.Errorf("with layers %s, %s timed = %v", c.layers, c.name, got)
		}
	}
}

func TestUnknownLayerListsTheKnownOnes(t *testing.T) {
	if _, err := Select([]string{"hdf"}); err == nil || !strings.Contains(err.Error(), "hdf5,netcdf") {
		t.Errorf("got %v", err)
	}
}

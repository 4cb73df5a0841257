package sample

import (
	"cmp"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
)

func (p *Process) build() profile.Process {
	process := p.Process
	process.Rows = slices.Clone(p.Rows)
	thread := profile.Thread{TID: p.PID}
	for i := range process.Rows {
		row := &process.Rows[i]
		path := p.part.Paths[row.Path]
		function := p.part.Functions[path.Function]
		fill(row, function, p.timeInside(row))
		switch {
		case function.Layer == profile.LayerRegion || !p.part.onlyRegions(path.Parent):
		case function.Layer == profile.LayerMPI:
			thread.MPITime += row.Time
		default:
			thread.IOTime += row.Time
		}
	}
	if process.Threads == nil {
		process.Threads = []profile.Thread{thread}
	}
	return process
}

func (p *Process) timeInside(row *profile.Row) (time int64) {
	for _, inner := range p.Rows {
		if p.part.Paths[inner.Path].Parent == row.Path && (row.File == 0 || inner.File == row.File) &&
			(row.Object == 0 || inner.Object == row.Object) {
			time += inner.Time
		}
	}
	return time
}

func (p *Part) onlyRegions(path int32) bool {
	return path == profile.NoPath ||
		p.Functions[p.Paths[path].Function].Layer == profile.LayerRegion && p.onlyRegions(p.Paths[path].Parent)
}

func fill(row *profile.Row, function profile.Function, inside int64) {
	row.Calls = cmp.Or(row.Calls, 1)
	row.SelfTime = cmp.Or(row.SelfTime, max(row.Time-inside, 0))
	row.Slowest = cmp.Or(row.Slowest, row.Time/row.Calls)
	row.Last = cmp.Or(row.Last, row.First+row.Time)
	if slices.Max(row.Latencies[:]) == 0 && !row.Untimed {
		slot, _ := slices.BinarySearch(profile.LatencyBounds[:], row.Time/row.Calls)
		row.Latencies[slot] = row.Calls
	}
	known := row.Calls - row.UnknownSizes
	if slices.Max(row.Sizes[:]) == 0 && known > 0 && (function.Op == profile.OpRead || function.Op == profile.OpWrite) {
		slot, _ := slices.BinarySearch(profile.SizeBounds[:], row.Bytes/known)
		row.Sizes[slot] = known
	}
}

// ops maps a word in a function's name to its operation. The first match wins.
var ops = [][2]string{
	{"write", profile.OpWrite}, {"_put", profile.OpWrite}, {"read", profile.OpRead}, {"_get", profile.OpRead},
	{"create", profile.OpCreate}, {"open", profile.OpOpen}, {"close", profile.OpClose}, {"sync", profile.OpSync},
	{"flush", profile.OpSync}, {"truncate", profile.OpTruncate}, {"set_size", profile.OpTruncate},
	{"seek", profile.OpSeek},
	{"stat", profile.OpStat}, {"unlink", profile.OpDelete}, {"wait", profile.OpWait}, {"mpi_init", profile.OpInit},
	{"finalize", profile.OpFinalize}, {"send", profile.OpSend}, {"recv", profile.OpReceive},
}

// Function guesses a function from its name. "@solve" is the region solve, and
// "H5Idec_ref=H5Fclose" is H5Idec_ref in the family H5Fclose.
func Function(spec string) profile.Function {
	if name, isRegion := strings.CutPrefix(spec, "@"); isRegion {
		return profile.Function{Name: name, Family: name, Layer: profile.LayerRegion, Op: profile.OpOther}
	}
	name, family, _ := strings.Cut(spec, "=")
	f := profile.Function{Name: name, Family: cmp.Or(family, name), Layer: profile.LayerPOSIX, Op: profile.OpOther}
	inName := func(op [2]string) bool { return strings.Contains(strings.ToLower(f.Family), op[0]) }
	if i := slices.IndexFunc(ops, inName); i >= 0 {
		f.Op = ops[i][1]
	}
	switch {
	case strings.HasPrefix(name, "H5"):
		f.Layer = profile.LayerHDF5
	case strings.HasPrefix(name, "nc"):
		f.Layer, f.Collective = profile.LayerNetCDF, strings.HasSuffix(name, "_all")
	case strings.HasPrefix(name, "MPI_File_"):
		f.Layer = profile.LayerMPIIO
		f.Collective = strings.Contains(name, "_all") || f.Op != profile.OpRead && f.Op != profile.OpWrite
	case strings.HasPrefix(name, "MPI_"):
		f.Layer = profile.LayerMPI
		if f.Op == profile.OpOther {
			f.Op, f.Collective = profile.OpCollective, true
		}
	case slices.Contains([]string{"fopen", "fread", "fwrite", "fflush", "fclose"}, name):
		f.Layer = profile.LayerStdio
	}
	return f
}

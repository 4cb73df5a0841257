package pprof

import (
	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
)

// depths orders the I/O layers by their nearness to the disk.
var depths = map[string]int{
	profile.LayerNetCDF: 1, profile.LayerHDF5: 2, profile.LayerMPIIO: 3, profile.LayerStdio: 3, profile.LayerPOSIX: 4,
}

// A flow is the reading or the writing of one file.
type flow struct{ file, op string }

// lowestLayers holds the depth of the lowest layer that saw each flow, which is
// where its bytes count. Subtracting a call's inner bytes from its own would not
// add up: in a collective write, one rank may write what another asked for.
type lowestLayers map[flow]int

func lowestLayersOf(d *digest.Digest) lowestLayers {
	lowest := lowestLayers{}
	for _, call := range d.Calls {
		if call.Path.IsTransfer() && call.Bytes > 0 {
			key := flow{call.File, call.Path.Op}
			lowest[key] = max(lowest[key], depths[call.Path.Layer])
		}
	}
	return lowest
}

// selfBytes returns what a row adds to the job's file traffic, and to the
// program's own messages.
func (lowest lowestLayers) selfBytes(part *profile.Part, row *profile.Row) (moved, sent int64) {
	function := &part.Functions[part.Paths[row.Path].Function]
	outermost := true
	for path := part.Paths[row.Path].Parent; path != profile.NoPath; path = part.Paths[path].Parent {
		outer := &part.Functions[part.Paths[path].Function]
		if outer.Layer == function.Layer && outer.Op == function.Op {
			return 0, 0
		}
		outermost = outermost && outer.Layer == profile.LayerRegion
	}
	depth, known := lowest[flow{part.Files[row.File].Name, function.Op}]
	if !known {
		// The digest folds the names that are past its limit.
		depth, known = lowest[flow{profile.Folded, function.Op}]
	}
	switch {
	case known && depth == depths[function.Layer]:
		return row.Bytes, 0
	case outermost && function.Op == profile.OpSend:
		return 0, row.Bytes
	}
	return 0, 0
}

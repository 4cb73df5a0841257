package digest

import (
	"slices"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/traffic"
)

// Traffic counts transfers and their bytes, each of them once.
type Traffic = traffic.Traffic

// A File is all the I/O on one name.
type File struct {
	profile.File
	Usage
	// Striping is nil unless some of its bytes have a known Lustre target.
	Striping *Striping
	rule     traffic.File
	id       int32
	// parallel is true if it was used through MPI-IO, and software if its name is that of a program's own code.
	parallel, software, hasCollectives bool
}

// A Dataset is all the I/O on one HDF5 dataset or netCDF variable. Its Traffic leaves out attributes, and what
// opening and creating it moved.
type Dataset struct {
	File, Name string
	Usage
	// Storage is nil where it is unknown.
	Storage *profile.Dataset
	// flushedElsewhere is true if it was written and no bytes were seen to move. They left the library's cache in a
	// call on the whole file.
	flushedElsewhere bool
}

// Usage is the I/O on a file or dataset, with nothing counted twice.
type Usage struct {
	Traffic
	// Time adds up the outermost calls on it over all threads and processes, opens and closes included.
	Time int64
	// Spread divides the ranks' part of Time.
	Spread Spread
	// Busy is the wall time during which any call on it was under way, to within BusyDoubt.
	Busy, BusyDoubt int64
	// Calls has the longest time first, and includes those of processes that are no ranks.
	Calls     []*Call
	Estimated bool
	// Approximate is true for a classic netCDF variable. Its library moves whole blocks of the file, when it sees
	// fit, so the bytes at a variable's ends can count for the next call on any variable, or for none.
	Approximate bool
	// Patterns adds up those of all processes, by layer and direction. Their File and Object are not used.
	Patterns []profile.Pattern

	intervals Union
	// outer lists the paths of its calls that can have calls inside.
	outer []*Path
	// current is one more than its index among the current rank's uses, or 0.
	current int32
}

// Bandwidth is the bytes moved in a second of Busy, if that can be told.
func (u *Usage) Bandwidth() (bytesPerSecond float64, known bool) {
	// Most page faults have no time.
	isFault := func(call *Call) bool { return call.Path.Family == profile.FamilyPageFault }
	if !u.Exact() || u.Read+u.Written <= 0 || u.Busy <= 0 || u.Estimated && slices.ContainsFunc(u.Calls, isFault) {
		return 0, false
	}
	return float64(u.Read+u.Written) / (float64(u.Busy) / 1e9), true
}

// BusyEstimated is true if Busy, and with it the bandwidth, may be off by more than a tenth.
func (u *Usage) BusyEstimated() bool { return u.Estimated || u.BusyDoubt > u.Busy/10 }

func (u *Usage) meet(path *Path) {
	if path.IsIO() && path.Layer != profile.LayerPOSIX && !slices.Contains(u.outer, path) {
		u.outer = append(u.outer, path)
	}
}

// encloses is true if a call on this file or dataset stands around the path.
func (u *Usage) encloses(path *Path) bool {
	return path.inIO && path.Ancestor(func(outer *Path) bool { return slices.Contains(u.outer, outer) }) != nil
}

func (u *Usage) finish() {
	u.Estimated = slices.ContainsFunc(u.Calls, func(call *Call) bool { return call.Estimated })
	busy, doubt := u.intervals.Result()
	// No single call was under way for longer than any was.
	for _, call := range u.Calls {
		u.Busy = max(u.Busy, call.Slowest)
	}
	u.Busy, u.BusyDoubt, u.outer = max(u.Busy, busy.Total()), doubt, nil
}

func (d *Dataset) finish() {
	d.Usage.finish()
	d.flushedElsewhere = !slices.ContainsFunc(d.Calls, func(call *Call) bool {
		return call.Path.isData && call.Written > 0
	})
	for _, call := range d.Calls {
		_, moved := call.OnDataset(&call.Counters)
		d.Add(moved)
		if path := call.Path; path.isData && strings.HasPrefix(path.Name, "nc_") {
			d.Approximate = true
		}
	}
	usesHDF5OrMPI := func(call *Call) bool {
		return call.Path.Layer == profile.LayerHDF5 || call.Path.Layer == profile.LayerMPIIO
	}
	d.Approximate = d.Approximate && !slices.ContainsFunc(d.Calls, usesHDF5OrMPI) &&
		(d.Storage == nil || d.Storage.Layout != profile.LayoutChunked)
	d.finishPatterns(func(path *Path) bool {
		return path.isData || path.Ancestor(func(outer *Path) bool { return outer.isData }) != nil
	})
}

// Selected is what the reads or the writes of the dataset selected, if that is known for all of them.
func (d *Dataset) Selected(op string) (bytes int64, known bool) {
	for _, call := range d.Calls {
		if !call.Path.isData || call.Path.Op != op || !call.Path.IsLibrary() || call.Calls == call.Errors {
			continue
		}
		if !call.SelectedKnown() {
			return 0, false
		}
		bytes += call.Selected
	}
	return bytes, true
}

// describe gives the datasets their storage. Of several nodes' views it keeps the one with most in the file.
func (n *names) describe(part *profile.Part) {
	for _, stored := range part.Datasets {
		file := n.files[stored.File]
		object, known := n.objects[stored.Object]
		if file == nil || !known {
			continue
		}
		d := n.datasets[[2]int32{file.id, object}]
		if d != nil && (d.Storage == nil || stored.StoredBytes > d.Storage.StoredBytes) {
			d.Storage = &stored
		}
	}
}

// Dataset returns the one that the call was on, or nil.
func (c *Call) Dataset() *Dataset { return c.dataset }

// OnFile is what some of the call's rows add to its file's Time, and to the Traffic of the file and of their rank.
func (c *Call) OnFile(rows *Counters) (time int64, moved Traffic) {
	if c.Path.IsIO() && !c.inFile {
		time = rows.Time
	}
	return time, c.file.rule.Share(c.Path.kind, traffic.AmountOf(&rows.Row))
}

// OnDataset is what some of the call's rows add to its dataset's Time and Traffic.
func (c *Call) OnDataset(rows *Counters) (time int64, moved Traffic) {
	if c.dataset == nil || !c.Path.IsIO() {
		return 0, moved
	}
	if !c.inDataset {
		time = rows.Time
	}
	if !c.Path.isData {
		return time, moved
	}
	moved.Read, moved.Written = rows.Bytes-rows.Written, rows.Written
	switch op := c.Path.Op; {
	case op == profile.OpRead && c.Path.IsLibrary():
		moved.Reads, moved.UnknownReads = rows.Calls, rows.UnknownSizes
	case op == profile.OpWrite && c.Path.IsLibrary():
		if moved.Writes, moved.UnknownWrites = rows.Calls, rows.UnknownSizes; c.dataset.flushedElsewhere {
			moved.UnknownWrites = rows.Calls - rows.Errors
		}
	default:
		// A flush or a close writes what the cache holds.
		moved.UnknownWrites = rows.UnknownSizes
	}
	return time, moved
}

package findings

import (
	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
)

// A place is a call path on one file and object.
type place struct {
	path         *digest.Path
	file, object string
}

// operationOf is the place of the outermost I/O call around a call.
func operationOf(c *digest.Call) place {
	return place{c.Path.Caller(), c.File, c.Object}
}

// A run is a digest under examination.
type run struct {
	*digest.Digest
	// judged holds the I/O calls on the program's data.
	judged []*digest.Call
	at     map[place]*digest.Call
	files  map[string]*digest.File
	// waited is the time that an operation spent waiting for a late rank.
	waited map[place]int64
	// ioTime leaves that waiting out. kernelTime is its part in system calls.
	ioTime, kernelTime int64
	// workTime also leaves out the ranks' agreeing with each other, which a busy machine stretches most.
	workTime int64
	// transfers counts the reads and writes beneath the libraries.
	transfers int64

	explained map[place]bool
	findings  []Finding
}

func newRun(d *digest.Digest) *run {
	r := &run{
		Digest: d, at: map[place]*digest.Call{}, files: map[string]*digest.File{},
		waited: map[place]int64{}, explained: map[place]bool{},
	}
	for _, file := range d.Files {
		r.files[file.Name] = file
	}
	for _, wait := range d.Waits {
		r.waited[operationOf(wait.Call)] += wait.Time
	}
	for _, c := range d.Calls {
		if !c.Path.IsIO() || c.IsSoftware() {
			continue
		}
		r.judged = append(r.judged, c)
		r.at[place{c.Path, c.File, c.Object}] = c
		if c.Path.OutermostIO() {
			r.ioTime += r.busy(c)
		}
		if c.Path.IsTransfer() && c.Path.IsStorage() {
			r.transfers += c.Calls
		}
		if !r.isAgreement(c) {
			r.workTime += min(c.SelfTime, r.busy(c))
		}
		if r.isLowest(c.Path) {
			r.kernelTime += c.Time
		}
	}
	r.workTime = min(r.workTime, r.ioTime)
	return r
}

// isAgreement is true where a call's own time, without the calls inside, is communication.
func (r *run) isAgreement(c *digest.Call) bool {
	return r.sharers(c) > 1 && c.Object == "" && !isSystemCall(c.Path) && !c.Path.IsDataTransfer() && !c.Path.IsIndependent() ||
		c.Path.Family == "MPI_File_set_view"
}

// isLowest is true for system calls or, if those were not traced, for the transfers nearest to them.
func (r *run) isLowest(p *digest.Path) bool {
	return isSystemCall(p) || p.Layer == profile.LayerMPIIO && p.IsTransfer() && !r.Traced(profile.LayerPOSIX)
}

// busy is a call's time without the wait for a late rank.
func (r *run) busy(c *digest.Call) int64 { return max(c.Time-r.waited[operationOf(c)], 0) }

// around returns the nearest enclosing call that matches, or nil.
func (r *run) around(c *digest.Call, matches func(*digest.Call) bool) *digest.Call {
	for path := c.Path.Parent; path != nil; path = path.Parent {
		if outer := r.at[place{path, c.File, c.Object}]; outer != nil && matches(outer) {
			return outer
		}
	}
	return nil
}

// within adds up the outermost calls that match, among c and the calls inside it.
func (r *run) within(c *digest.Call, matches func(*digest.Path) bool) (sum digest.Counters) {
	var visit func(*digest.Path)
	visit = func(path *digest.Path) {
		if inner := r.at[place{path, c.File, c.Object}]; inner != nil && matches(path) {
			sum.Add(&inner.Counters)
			return
		}
		for _, child := range path.Children {
			visit(child)
		}
	}
	visit(c.Path)
	return sum
}

// sharers is the number of ranks that used a call's file.
func (r *run) sharers(c *digest.Call) int {
	if file := r.files[c.File]; file != nil && c.File != profile.Folded {
		return file.Spread.Ranks
	}
	return 1
}

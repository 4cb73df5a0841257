package findings

import (
	"sync"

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
	// at holds those of them that are inside a call or can have calls inside.
	at    map[place]*digest.Call
	files map[string]*digest.File
	// netcdfFiles holds the names of those that were used through netCDF.
	netcdfFiles map[string]bool
	// waited is the time that an operation spent waiting for a late rank.
	waited map[place]int64
	// ioTime leaves that waiting out. kernelTime is its part in system calls.
	ioTime, kernelTime int64
	// workTime also leaves out the communication in opening and closing files, which a busy machine stretches most.
	workTime int64
	// runTime adds up the ranks' time between MPI_Init and MPI_Finalize, and callTime their outermost I/O calls.
	runTime, callTime int64
	allRanks          bool
	// transfers counts the reads and writes beneath the libraries.
	transfers int64

	plugins   func() map[string]string
	imported  func() map[string]bool
	stored    map[*digest.Dataset]*stored
	explained map[place]bool
	findings  []Finding
}

func newRun(d *digest.Digest) *run {
	r := &run{
		Digest: d, at: map[place]*digest.Call{}, files: map[string]*digest.File{}, netcdfFiles: map[string]bool{},
		waited: map[place]int64{}, explained: map[place]bool{}, stored: map[*digest.Dataset]*stored{},
	}
	r.imported = sync.OnceValue(func() map[string]bool { return pythonPackages(d) })
	r.plugins = sync.OnceValue(func() map[string]string { return pluginsOf(d) })
	r.callTime, r.allRanks = d.CallTime(), d.HasAllRanks()
	for _, rank := range d.Ranks {
		r.runTime += runTime(rank)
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
		// ADIOS2 and the kernel's paging choose their own transfers, so the cures for a program's do not apply.
		if c.Path.Caller().Layer != profile.LayerADIOS2 && c.Path.Family != profile.FamilyPageFault || c.Errors > 0 {
			r.judged = append(r.judged, c)
			if c.Path.Layer == profile.LayerNetCDF {
				r.netcdfFiles[c.File] = true
			}
		}
		if c.Path.Parent != nil || len(c.Path.Children) > 0 {
			r.at[place{c.Path, c.File, c.Object}] = c
		}
		if c.Path.OutermostIO() {
			r.ioTime += r.busy(c)
		}
		if c.Path.IsTransfer() && c.Path.IsStorage() {
			r.transfers += c.Calls
		}
		if !r.isCommunication(c) {
			r.workTime += min(c.SelfTime, r.busy(c))
		}
		if r.isLowest(c.Path) {
			r.kernelTime += c.Time
		}
	}
	r.workTime = min(r.workTime, r.ioTime)
	return r
}

// isCommunication is true where a call's own time, without the calls inside, is communication.
func (r *run) isCommunication(c *digest.Call) bool {
	return r.sharers(c) > 1 && c.Object == "" && !isSystemCall(c.Path) &&
		!c.Path.IsDataTransfer() && !c.Path.IsIndependent() || c.Path.Family == "MPI_File_set_view"
}

// isLowest is true for system calls or, if those were not traced, for the transfers nearest to them.
func (r *run) isLowest(p *digest.Path) bool {
	return isSystemCall(p) || p.Layer == profile.LayerMPIIO && p.IsTransfer() && !r.Traced(profile.LayerPOSIX)
}

// busy is a call's time without the wait for a late rank.
func (r *run) busy(c *digest.Call) int64 { return max(c.Time-r.waited[operationOf(c)], 0) }

// wallTime is the part of the ranks' wall time that a sum of calls stands for. It is less where threads overlap.
func (r *run) wallTime(time int64) int64 {
	if r.Whole == nil && r.callTime > r.Total.IO {
		time = scale(time, r.Total.IO, r.callTime)
	}
	return min(time, r.Total.IO)
}

// call returns the call with a path on c's file and object, or nil.
func (r *run) call(path *digest.Path, c *digest.Call) *digest.Call {
	if path == c.Path {
		return c
	}
	return r.at[place{path, c.File, c.Object}]
}

// worksForOthers is true if the system calls inside c may have moved the data of ranks that are not in the digest.
func (r *run) worksForOthers(c *digest.Call) bool {
	carries := func(p *digest.Path) bool { return isSystemCall(p) && p.InCollective() }
	return !r.allRanks && r.within(c, carries).Calls > 0
}

// around returns the nearest enclosing call that matches, or nil.
func (r *run) around(c *digest.Call, matches func(*digest.Call) bool) *digest.Call {
	for path := c.Path.Parent; path != nil; path = path.Parent {
		if outer := r.call(path, c); outer != nil && matches(outer) {
			return outer
		}
	}
	return nil
}

// within adds up the outermost calls that match, among c and the calls inside it.
func (r *run) within(c *digest.Call, matches func(*digest.Path) bool) (sum digest.Counters) {
	var visit func(*digest.Path)
	visit = func(path *digest.Path) {
		if inner := r.call(path, c); inner != nil && matches(path) {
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

// breakdown divides the time of some calls, with the calls inside them on the same file and object.
func (r *run) breakdown(calls ...*digest.Call) (sum digest.Breakdown) {
	for _, c := range calls {
		var visit func(*digest.Path)
		visit = func(path *digest.Path) {
			if inner := r.call(path, c); inner != nil {
				sum.Add(inner.Breakdown())
			}
			for _, child := range path.Children {
				visit(child)
			}
		}
		visit(c.Path)
	}
	return sum
}

// sharers is the number of ranks that used a call's file.
func (r *run) sharers(c *digest.Call) int {
	if file := r.files[c.File]; file != nil && !digest.IsFolded(c.File) {
		return file.Spread.Ranks
	}
	return 1
}

const (
	kib = 1 << 10
	mib = 1 << 20
)

func isSystemCall(p *digest.Path) bool { return p.Layer == profile.LayerPOSIX }

// isPlain is true for the calls of a program that uses no I/O library.
func isPlain(p *digest.Path) bool { return isSystemCall(p) || p.Layer == profile.LayerStdio }

func isSystemRead(p *digest.Path) bool { return isSystemCall(p) && p.Op == profile.OpRead }

func isSystemWrite(p *digest.Path) bool { return isSystemCall(p) && p.Op == profile.OpWrite }

// isOwnTransfer is true for the program's own call, even from a callback of H5Literate.
func isOwnTransfer(p *digest.Path) bool {
	return p.IsDataTransfer() && p.Ancestor((*digest.Path).IsDataTransfer) == nil
}

// byLayer holds a piece of advice for each interface that a program may be using.
type byLayer map[string]string

// at picks the advice for the outermost layer on a path that has any.
func (advice byLayer) at(p *digest.Path) string {
	chosen := advice[profile.LayerPOSIX]
	for ; p != nil; p = p.Parent {
		if own, ok := advice[p.Layer]; ok {
			chosen = own
		}
	}
	return chosen
}

package aggregate

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"iotrace/aggregate/internal/output"
	"iotrace/aggregate/profile"
)

// A Reduction merges parts that lie on the disks of many nodes.
type Reduction struct {
	Options
	// Paths are files and folders as for Open, which a node need not have.
	Paths []string
	// Output is where rank 0 saves the profile.
	Output string
	// Remove deletes the inputs once the profile is saved, except on a node
	// where something was skipped. Rank 0's choice counts.
	Remove bool
}

// Run passes the parts up a tree, and saves the same bytes as Merge
// would. Every rank must call it, and they all get the same error.
func (r Reduction) Run(world World) error {
	node := reducer{Reduction: r, tree: tree{world}, set: new(profile.Set)}
	defer node.closeScratch()
	if err := node.broadcast(node.checkOutput()); err != nil {
		return err
	}
	if err := node.broadcast(node.reduce()); err != nil {
		return err
	}
	var veto error
	if !r.Remove {
		veto = errors.New("keep the parts")
	}
	if node.broadcast(veto) != nil {
		return nil
	}
	failure := node.here(node.removeInputs())
	for _, child := range node.children() {
		failure = cmp.Or(failure, node.receiveStream(child, io.Discard))
	}
	if node.Rank() != 0 {
		failure = node.sendVerdict(node.parent(), failure)
	}
	return node.broadcast(failure)
}

// A reducer is one rank's share of a Reduction.
type reducer struct {
	Reduction
	tree
	set *profile.Set
	// scratch holds what the children sent. On rank 0 it lies beside target.
	scratch   []*os.File
	target    output.Target
	removable map[string]fs.FileInfo
}

// here says on which node an error happened, as paths are the same on all.
func (r *reducer) here(err error) error {
	if err == nil {
		return nil
	}
	host, _ := os.Hostname()
	return fmt.Errorf("on %s (rank %d): %w", host, r.Rank(), err)
}

func (r *reducer) checkOutput() (err error) {
	if r.Rank() != 0 {
		return nil
	}
	if r.target, err = output.FindForProfile(r.Output); err == nil {
		_, err = r.newScratch()
	}
	return r.here(err)
}

func (r *reducer) newScratch() (*os.File, error) {
	beside := r.target
	beside.Stream = beside.Stream || r.Rank() != 0
	file, err := beside.Scratch()
	if err == nil {
		r.scratch = append(r.scratch, file)
	}
	return file, err
}

func (r *reducer) closeScratch() {
	for _, file := range r.scratch {
		_ = file.Close()
	}
}

// reduce returns the outcome on rank 0, to which the others pass their failures.
func (r *reducer) reduce() error {
	failure := r.here(r.addLocal())
	for _, child := range r.children() {
		failure = cmp.Or(failure, r.addFrom(child))
	}
	if r.Rank() == 0 {
		if failure != nil {
			return failure
		}
		if err := settle(r.set, r.Options); err != nil {
			return err
		}
		return r.here(profile.Save(r.Output, r.set))
	}
	if failure == nil {
		r.set.Normalize()
		failure = r.here(profile.Write(messageWriter{r.tree, r.parent()}, r.set))
	}
	return r.sendVerdict(r.parent(), failure)
}

func (r *reducer) addLocal() error {
	var files []string
	for _, path := range r.Paths {
		found, err := profileFiles(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		files = append(files, found...)
	}
	r.removable = make(map[string]fs.FileInfo)
	for _, file := range files {
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
			r.removable[file] = info
		}
	}
	options := r.Options
	options.Skipped = func(fault error) {
		clear(r.removable)
		if r.Skipped != nil {
			r.Skipped(r.here(fault))
		}
	}
	set, err := gather(files, options)
	if err == nil {
		r.set = set
	}
	return err
}

func (r *reducer) addFrom(child int) error {
	file, err := r.newScratch()
	if err != nil {
		return cmp.Or(r.receiveStream(child, io.Discard), r.here(err))
	}
	if err := r.receiveStream(child, file); err != nil {
		if _, local := errors.AsType[*fs.PathError](err); local {
			return r.here(fmt.Errorf("%w; make room there, or set TMPDIR", err))
		}
		return err
	}
	size, err := file.Seek(0, io.SeekCurrent)
	if err == nil {
		err = r.set.Add(file, size, fmt.Sprintf("the data from rank %d", child))
	}
	return r.here(err)
}

// removeInputs spares files that changed after they were read: the output, if it
// was also an input, and the snapshots of a tracer that still runs.
func (r *reducer) removeInputs() error {
	var failure error
	for file, then := range r.removable {
		now, err := os.Stat(file)
		// A network file system may still show the old output, so its name counts too.
		if err == nil && os.SameFile(then, now) && then.ModTime().Equal(now.ModTime()) && !r.isOutput(now) {
			err = os.Remove(file)
		}
		// Ranks that share a disk all remove the same files.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			failure = cmp.Or(failure, fmt.Errorf("the profile is saved, but: %w; remove the parts by hand", err))
		}
	}
	return failure
}

func (r *reducer) isOutput(file fs.FileInfo) bool {
	saved, err := os.Stat(r.Output)
	return err == nil && os.SameFile(saved, file)
}

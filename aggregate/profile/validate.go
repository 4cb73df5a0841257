package profile

import (
	"errors"
	"fmt"
)

// maxDepth keeps a walk from a path to its root short.
const maxDepth = 1024

// tableSizes bounds the indexes in a part's rows and events.
type tableSizes struct{ processes, paths, files, objects int64 }

func (p *Part) tableSizes() tableSizes {
	return tableSizes{int64(len(p.Processes)), int64(len(p.Paths)), int64(len(p.Files)), int64(len(p.Objects))}
}

// sizeFor is the least size of a table that has index. None has a negative one.
func sizeFor(index int32) int64 { return int64(uint32(index)) + 1 }

func indexes(index int32, size int64) bool { return sizeFor(index) <= size }

func (s tableSizes) holdCall(path, file, object int32) bool {
	return indexes(path, s.paths) && indexes(file, s.files) && indexes(object, s.objects)
}

func (s tableSizes) holdEvent(e *Event) bool {
	return indexes(e.Process, s.processes) && s.holdCall(e.Path, e.File, e.Object)
}

// grow makes the sizes large enough to hold e.
func (s *tableSizes) grow(e *Event) {
	s.processes, s.paths = max(s.processes, sizeFor(e.Process)), max(s.paths, sizeFor(e.Path))
	s.files, s.objects = max(s.files, sizeFor(e.File)), max(s.objects, sizeFor(e.Object))
}

func (s tableSizes) cover(other tableSizes) bool {
	return s.processes >= other.processes && s.paths >= other.paths && s.files >= other.files &&
		s.objects >= other.objects
}

// validate checks what ties values together. The coder checks each on its own.
func (p *Part) validate() error {
	if len(p.Files) > 0 && p.Files[0].Name != "" || len(p.Objects) > 0 && p.Objects[0] != "" {
		return errors.New("the first file or object has a name")
	}
	depths := make([]int16, len(p.Paths))
	for i, path := range p.Paths {
		if !indexes(path.Function, int64(len(p.Functions))) {
			return fmt.Errorf("path %d has no function", i)
		}
		if path.Parent == NoPath {
			continue
		}
		if !indexes(path.Parent, int64(i)) {
			return fmt.Errorf("path %d does not follow its parent", i)
		}
		if depths[i] = depths[path.Parent] + 1; depths[i] >= maxDepth {
			return fmt.Errorf("path %d is over %d calls deep", i, maxDepth)
		}
	}
	for i := range p.Processes {
		if err := p.Processes[i].validate(p.tableSizes()); err != nil {
			return fmt.Errorf("process %d: %w", i, err)
		}
		for _, s := range p.Processes[i].SiteTimes {
			if !p.tableSizes().holdCall(s.Path, s.File, s.Object) || !indexes(s.Site, int64(len(p.Sites))) {
				return fmt.Errorf("process %d: the time of a site points outside the tables", i)
			}
		}
	}
	return nil
}

func (p *Process) validate(tables tableSizes) error {
	for row := range p.AllRows() {
		if !tables.holdCall(row.Path, row.File, row.Object) {
			return errors.New("a row points outside the tables")
		}
	}
	for _, call := range p.InFlight {
		if !tables.holdCall(call.Path, call.File, call.Object) {
			return errors.New("a call in flight points outside the tables")
		}
	}
	for _, use := range p.Uses {
		if !indexes(use.File, tables.files) || !indexes(use.Object, tables.objects) {
			return errors.New("a use of a file points outside the tables")
		}
	}
	for _, pattern := range p.Patterns {
		if !indexes(pattern.File, tables.files) || !indexes(pattern.Object, tables.objects) {
			return errors.New("an access pattern points outside the tables")
		}
	}
	for _, placement := range p.Placements {
		if !indexes(placement.File, tables.files) {
			return errors.New("the bytes of a target point outside the tables")
		}
	}
	if len(p.Bins) > 0 && p.BinWidth <= 0 {
		return errors.New("its bins have no width")
	}
	return nil
}

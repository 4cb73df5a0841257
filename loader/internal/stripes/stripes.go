// Package stripes asks the file system for each file's Lustre layout and block size, and works out from the offsets
// of the transfers which were aligned and which storage target got their bytes.
package stripes

import (
	"maps"
	"sync"
	"time"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/records"
)

const (
	mostFiles = 1 << 17
	// mostWaiting bounds the series that are kept while the file system does not answer.
	mostWaiting = 1 << 18
	// A layout is read again when the data reaches a component that had no targets, but at most mostAsks times.
	mostAsks = 64
	askers   = 4
)

// A Table is safe for concurrent use. Only Await waits for the file system.
type Table struct {
	asUser func(func())

	mutex sync.Mutex
	files map[fileKey]*file
	// latest holds the last file with each name's id, and mounts the last that was found on each mount.
	latest    map[uint64]*file
	mounts    map[string]*file
	processes map[uint64]*tally
	// queue holds the files to ask about, and asking counts the goroutines that do so. idle is closed when none does.
	queue   []*file
	asking  int
	idle    chan struct{}
	waiting int
	// bitmapWords is the size of all bitmaps of stripes.
	bitmapWords int
	hasGaps     bool
}

type fileKey struct{ id, inode uint64 }

type file struct {
	// storage has the BlockSize and the Layout.
	storage profile.File
	place   Place
	inode   uint64
	asks    int
	// waiting holds the series that came while the file was in the queue or was being asked about.
	waiting []records.Series
}

// New returns an empty table. asUser runs its argument with the traced user's access to files.
func New(asUser func(func())) *Table {
	return &Table{
		asUser: asUser, files: map[fileKey]*file{}, latest: map[uint64]*file{}, mounts: map[string]*file{},
		processes: map[uint64]*tally{},
	}
}

// Add takes a series, as often as it is seen. It calls locate, before it returns, if it has to ask about the file.
func (t *Table) Add(series records.Series, locate func() Place) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if !isSound(&series) || !t.tallyOf(series.Key.Process).takeNew(&series) {
		return
	}
	key := fileKey{series.Key.File, series.Inode}
	f := t.files[key]
	switch {
	case f == nil && len(t.files) >= mostFiles:
		place := locate()
		if f = t.mounts[place.Mount]; f == nil || !place.isUniform() {
			t.hasGaps = true
			return
		}
	case f == nil:
		f = &file{place: locate(), inode: series.Inode, storage: profile.File{BlockSize: int64(series.BlockSize)}}
		if other := t.mounts[f.place.Mount]; other != nil && f.place.isUniform() {
			f = other
		}
		t.files[key], t.latest[key.id] = f, f
	case len(f.waiting) == 0 && f.mayHaveGrown(&series):
		// The file may have been renamed since.
		f.place = locate()
	}
	t.place(f, series)
}

// place counts a series, or keeps it until the file system has answered.
func (t *Table) place(f *file, series records.Series) {
	switch {
	case len(f.waiting) == 0 && f.asks > 0 && !f.mayHaveGrown(&series):
		t.count(f, &series)
	case t.waiting >= mostWaiting:
		t.hasGaps = true
	default:
		t.waiting++
		if f.waiting = append(f.waiting, series); len(f.waiting) > 1 {
			return
		}
		if t.queue = append(t.queue, f); t.asking == 0 {
			t.idle = make(chan struct{})
		}
		if t.asking < askers {
			t.asking++
			go t.asUser(t.work)
		}
	}
}

// mayHaveGrown is true if a series reaches a part of the file that had no targets when its layout was read.
func (f *file) mayHaveGrown(series *records.Series) bool {
	if f.storage.Layout == nil || f.asks >= mostAsks || series.Size == 0 {
		return false
	}
	last := series.Offset + int64(series.Count-1)*series.Stride
	start, end := min(series.Offset, last), max(series.Offset, last)+series.Size
	for start < end {
		c, _ := f.storage.Layout.At(start)
		if c == nil || len(c.Targets) == 0 && !c.OnMDT() {
			return true
		}
		if start = c.End; start < 0 {
			break
		}
	}
	return false
}

func (t *Table) work() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for len(t.queue) > 0 {
		f := t.queue[0]
		t.queue = t.queue[1:]
		place, earlier := f.place, len(f.waiting)
		t.mutex.Unlock()
		storage, found := place.ask(f.inode)
		t.mutex.Lock()
		if f.asks++; found {
			f.storage, t.mounts[place.Mount] = storage, f
		} else if other := t.mounts[place.Mount]; other != nil {
			// The file is gone. Its neighbours tell the block size, but not the layout.
			f.storage.BlockSize = other.storage.BlockSize
		}
		if !found {
			f.asks = mostAsks
		}
		waiting := f.waiting
		f.waiting, t.waiting = nil, t.waiting-len(waiting)
		for i := range waiting[:earlier] {
			t.count(f, &waiting[i])
		}
		for _, series := range waiting[earlier:] {
			t.place(f, series)
		}
	}
	if t.asking--; t.asking == 0 {
		close(t.idle)
	}
}

// Await returns when all series have been counted, or when the time is up.
func (t *Table) Await(limit time.Duration) {
	t.mutex.Lock()
	idle := t.idle
	t.mutex.Unlock()
	if idle != nil {
		select {
		case <-idle:
		case <-time.After(limit):
		}
	}
}

// HasGaps is true if some series were dropped, or wait for the file system.
func (t *Table) HasGaps() bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.hasGaps || t.waiting > 0
}

// Files gives the BlockSize and Layout of the files by their names' ids.
func (t *Table) Files() map[uint64]profile.File {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	files := make(map[uint64]profile.File, len(t.latest))
	for id, f := range t.latest {
		files[id] = f.storage
	}
	return files
}

// Corrections holds, by row, how many more calls were aligned than the engine has counted.
type Corrections map[records.RowKey]int64

// Corrections returns those of all processes that have not been forgotten.
func (t *Table) Corrections() Corrections {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	all := Corrections{}
	for _, tally := range t.processes {
		maps.Copy(all, tally.corrections)
	}
	return all
}

// Apply corrects a row. Each thread can have its own row with one key, so the rest is left for the next.
func (c Corrections) Apply(key records.RowKey, row *profile.Row) {
	if more := c[key]; more != 0 {
		aligned := min(max(row.Aligned+more, 0), row.Calls-row.Errors)
		c[key], row.Aligned = more-(aligned-row.Aligned), aligned
	}
}

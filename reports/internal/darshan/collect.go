package darshan

import (
	"cmp"
	"maps"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
)

// A subject is a file, or a dataset of it.
type subject struct{ file, dataset string }

func (s subject) name() string {
	if s.dataset == "" {
		return s.file
	}
	return s.file + ":" + s.dataset
}

// A usage is what the ranks did to one subject through one module.
type usage struct {
	subject
	byRank map[int]*tally
	// confirmed is false while only H5Oopen was seen, which opens groups too.
	confirmed bool
}

// A job collects what goes into the log.
type job struct {
	*digest.Digest
	uid, pid int
	ranks    int
	// scheduled is the batch scheduler's ID for the job.
	scheduled string
	stored    map[subject]*profile.Dataset
	usages    map[*module]map[subject]*usage
	files     map[string]*profile.File
	// partial holds the modules with more names than the profile had room for.
	partial map[*module]bool
	// hasGaps is true if the file, dataset or size of some transfer is not known.
	hasGaps bool
}

func collect(p profile.Profile) (*job, error) {
	d, err := digest.Of(p)
	if err != nil {
		return nil, err
	}
	// The log needs none of the digest's tables, which can go before its own are built.
	d = &digest.Digest{
		Command: d.Command, Layers: d.Layers, Start: d.Start, Duration: d.Duration, Complete: d.Complete,
		Warnings: d.Warnings, Jobs: d.Jobs, Outside: digest.Outside{Traffic: d.Outside.Traffic},
	}
	j := &job{
		Digest: d, ranks: 1, usages: map[*module]map[subject]*usage{},
		files: map[string]*profile.File{}, partial: map[*module]bool{}, stored: map[subject]*profile.Dataset{},
	}
	for _, m := range modules {
		j.usages[m] = map[subject]*usage{}
	}
	for _, world := range d.Jobs {
		j.ranks = max(j.ranks, world.Size)
	}
	for part, err := range p.Parts() {
		if err != nil {
			return nil, err
		}
		j.addPart(part)
	}
	for _, u := range j.usages[h5d] {
		u.preferSelections()
	}
	return j, nil
}

func (j *job) addPart(part *profile.Part) {
	bookings, shift := bookingsOf(part), digest.Shift(&part.Header, j.Start)
	j.scheduled = cmp.Or(j.scheduled, part.SchedulerJob)
	for _, d := range part.Datasets {
		if about := (subject{d.File, d.Object}); j.stored[about] == nil || d.StoredBytes > j.stored[about].StoredBytes {
			j.stored[about] = &d
		}
	}
	for i := range part.Processes {
		process := &part.Processes[i]
		if process.Rank == profile.NoRank {
			continue
		}
		j.ranks = max(j.ranks, process.Rank+1)
		if j.pid == 0 || process.Rank == 0 && !process.Helper {
			j.uid, j.pid = part.UID, process.PID
		}
		for stored := range process.AllRows() {
			row := digest.CountersOf(part, stored, shift).Row
			to := bookings[row.Path]
			if to.module != nil && row.Calls > row.Errors {
				j.addRow(part, process.Rank, to, &row)
			}
			// These calls write a dataset's cached chunks during a flush of the whole file.
			if part.Paths[row.Path].Data && (to.module == posix || to.module == mpiio) && row.Object != 0 {
				j.addRow(part, process.Rank, booking{module: h5d}, &row)
			}
		}
		j.addPatterns(part, process)
	}
}

// addPatterns joins reads and writes, as Darshan does.
func (j *job) addPatterns(part *profile.Part, process *profile.Process) {
	for i := range process.Patterns {
		pattern := &process.Patterns[i]
		m := map[string]*module{profile.LayerPOSIX: posix, profile.LayerMPIIO: mpiio}[pattern.Layer]
		u := j.usages[m][subject{file: part.Files[pattern.File].Name}]
		if pattern.Object == 0 && u != nil && u.byRank[process.Rank] != nil {
			u.byRank[process.Rank].pattern.Add(pattern)
		}
	}
}

func (j *job) addRow(part *profile.Part, rank int, to booking, row *profile.Row) {
	file := &part.Files[row.File]
	about := subject{file: file.Name}
	if to.module == h5d {
		about.dataset = part.Objects[row.Object]
	}
	unnamed := about.file == "" || to.module == h5d && about.dataset == ""
	j.hasGaps = j.hasGaps || (to.role == reading || to.role == writing) && (unnamed || row.UnknownSizes > 0)
	if digest.IsFolded(about.file) || digest.IsFolded(about.dataset) {
		j.partial[to.module] = true
	}
	if unnamed {
		return
	}
	if known := j.files[file.Name]; known == nil || known.Layout == nil ||
		file.Layout.Stripes() > known.Layout.Stripes() {
		j.files[file.Name] = file
	}
	u := j.usages[to.module][about]
	if u == nil {
		u = &usage{subject: about, byRank: map[int]*tally{}}
		j.usages[to.module][about] = u
	}
	u.confirmed = u.confirmed || part.Functions[part.Paths[row.Path].Function].Family != "H5Oopen"
	if u.byRank[rank] == nil {
		u.byRank[rank] = &tally{}
	}
	u.byRank[rank].addRow(to, row)
}

// sorted lists a module's usages by name.
func (j *job) sorted(m *module) []*usage {
	usages := slices.SortedFunc(maps.Values(j.usages[m]), func(a, b *usage) int {
		return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.dataset, b.dataset))
	})
	return slices.DeleteFunc(usages, func(u *usage) bool { return !u.confirmed })
}

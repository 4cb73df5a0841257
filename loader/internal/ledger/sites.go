package ledger

import (
	"cmp"
	"maps"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/names"
	"iotrace/loader/internal/records"
	"iotrace/loader/internal/sites"
)

// A siteKey is one site's share in a row.
type siteKey struct {
	records.RowKey
	site int32
}

func (l *Ledger) addCode(note []byte) {
	if p := l.byKey[sites.ProcessOf(note)]; p != nil && !p.settled {
		l.options.AsUser(func() { p.code = l.sites.AddCode(p.code, note) })
	}
}

func (l *Ledger) addStack(note []byte) {
	head := records.Decode[records.StackHead](note)
	p := l.byKey[head.Key.Process]
	if p == nil || p.settled {
		return
	}
	if p.siteTimes == nil {
		p.siteTimes = map[siteKey]int64{}
	}
	l.options.AsUser(func() { p.siteTimes[siteKey{head.Key, l.sites.AddStack(p.code, note)}] += int64(head.Weight) })
}

// siteTimesOf leaves out a sample whose row was not read, as it came later or was folded.
func (l *Ledger) siteTimesOf(p *process) (times []profile.SiteTime) {
	bySite := func(a, b siteKey) int { return cmp.Compare(a.site, b.site) }
	for _, key := range slices.SortedFunc(maps.Keys(p.siteTimes), bySite) {
		path, hasPath := l.pathByID[key.Path]
		file, hasFile := l.fileByID[key.File]
		object, hasObject := l.objectByID[key.Object]
		if hasPath && hasFile && hasObject && !l.hides(path, file) {
			called := l.called(path)
			times = append(times, profile.SiteTime{
				Path: path, File: file, Object: object, Site: l.sites.Calling(key.site, called.Layer, called.Name),
				Time: p.siteTimes[key],
			})
		}
	}
	return times
}

// mpiioLibrary tells which one the job used. Open MPI loads both of its own before it chooses, but only ompio makes
// such files. Every other MPI has ROMIO.
func (l *Ledger) mpiioLibrary() string {
	switch {
	case slices.ContainsFunc(l.files, func(f file) bool { return f.runtime && names.IsOmpioFile(f.Name) }):
		return profile.MPIIOOmpio
	case l.sites.HasCode("libmpi") && !l.sites.HasCode("libopen-pal"),
		l.sites.HasCode("mca_io_romio") && !l.sites.HasCode("mca_io_ompio"):
		return profile.MPIIORomio
	}
	return ""
}

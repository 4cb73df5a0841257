package digest

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"

	"iotrace/aggregate/profile"
)

// A Site is a place in the user's own code. The zero value stands for an unknown one.
type Site profile.Site

// Known is false for the zero value.
func (s Site) Known() bool { return s != Site{} }

// Place is as in "io.c:88" or, without a line, "app+0x11a9".
func (s Site) Place() string {
	if s.Line == 0 {
		return fmt.Sprintf("%s+%#x", path.Base(s.File), s.Offset)
	}
	return fmt.Sprintf("%s:%d", path.Base(s.File), s.Line)
}

// String is as in "io.c:88 in save_step".
func (s Site) String() string {
	if s.Function == "" || s.Function == "<module>" {
		return s.Place()
	}
	return s.Place() + " in " + s.Function
}

// A SiteTime estimates the time of the I/O calls that one site made, over all ranks.
type SiteTime struct {
	Site
	Time int64
	// Path is the outermost I/O call that has most of that time.
	Path *Path
}

// An operation is the calls of one path on one file and object.
type operation struct {
	path         *Path
	file, object string
}

// addSites follows addRows. A sample has no call if a selection has left that out.
func (b *builder) addSites(process *profile.Process, t *tables) {
	for _, sample := range process.SiteTimes {
		key := callKey{t.paths[sample.Path].id, t.files[sample.File].id, t.objects[sample.Object].id}
		if b.names.calls[key] == nil && b.names.full {
			key.object = b.names.object(profile.Folded).id
		}
		call := b.names.calls[key]
		if call == nil || sample.Time == 0 {
			continue
		}
		at := operation{call.Path, call.File, call.Object}
		if b.sampled == nil {
			b.sampled = map[operation]map[Site]int64{}
		}
		if b.sampled[at] == nil {
			b.sampled[at] = map[Site]int64{}
		}
		b.sampled[at][Site(t.part.Sites[sample.Site])] += sample.Time
	}
}

// ranked puts the longest time first.
func ranked(times map[Site]int64) (sites []SiteTime) {
	for site, time := range times {
		sites = append(sites, SiteTime{Site: site, Time: time})
	}
	slices.SortFunc(sites, func(a, b SiteTime) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line),
			cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Function, b.Function))
	})
	return sites
}

// Sites lists the known sites, the costliest first. None has more of a function's time than was measured.
func (d *Digest) Sites() []SiteTime {
	byPath, sampled := map[*Path]map[Site]int64{}, map[*Path]int64{}
	for at, times := range d.sampled {
		if byPath[at.path] == nil {
			byPath[at.path] = map[Site]int64{}
		}
		for site, time := range times {
			byPath[at.path][site] += time
			sampled[at.path] += time
		}
	}
	times, leads := map[Site]int64{}, map[Site]SiteTime{}
	for _, path := range d.Paths {
		for site, time := range byPath[path] {
			time = int64(float64(time) * min(float64(path.Time)/float64(sampled[path]), 1))
			if times[site] += time; time >= leads[site].Time {
				leads[site] = SiteTime{Time: time, Path: path}
			}
		}
	}
	maps.DeleteFunc(times, func(site Site, time int64) bool { return !site.Known() || time <= 0 })
	sites := ranked(times)
	for i := range sites {
		sites[i].Path = leads[sites[i].Site].Path
	}
	return sites
}

// CostliestSites is the start of Sites, without those that have under a fiftieth of the I/O time.
func (d *Digest) CostliestSites(most int) []SiteTime {
	sites, least := d.Sites(), d.CallTime()/50
	return slices.DeleteFunc(sites[:min(len(sites), most)], func(site SiteTime) bool { return site.Time < least })
}

// SitesOf adds up the samples of the outermost I/O calls around some calls, the unknown site among them. The longest
// time comes first.
func (d *Digest) SitesOf(calls ...*Call) []SiteTime {
	if len(d.sampled) == 0 {
		return nil
	}
	times, seen := map[Site]int64{}, map[operation]bool{}
	for _, call := range calls {
		at := operation{call.Path.Caller(), call.File, call.Object}
		// A call on a whole file, such as a flush, works on its datasets inside.
		if d.sampled[at] == nil {
			at.object = ""
		}
		if d.sampled[at] == nil || seen[at] || call.Outside {
			continue
		}
		seen[at] = true
		for site, time := range d.sampled[at] {
			times[site] += time
		}
	}
	return ranked(times)
}

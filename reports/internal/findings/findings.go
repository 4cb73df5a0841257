// Package findings names what is wrong with a run's I/O, and what to change.
// docs/internals/findings.md gives every rule's thresholds.
package findings

import (
	"cmp"
	"encoding/json"
	"slices"

	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

// A Finding is one fault. Its strings hold raw names, which a format must escape.
type Finding struct {
	ID string
	// Title is a headline of a few words.
	Title string
	// File, Object and Path are where the fault costs most.
	File, Object string
	Path         []string
	// Call is that place, and Calls all the calls that show the fault.
	Call  *digest.Call
	Calls []*digest.Call
	// Time is that of the program's calls that the cure would shorten, summed over ranks and threads.
	Time int64
	// WallTime is the part of the ranks' wall time that Time stands for, and WallShare the same as a fraction.
	WallTime  int64
	WallShare float64
	// Estimated is true if the figures were scaled up from samples.
	Estimated bool
	// Site is the user's code that made most of those calls, by their time.
	Site digest.Site
	// Text is the evidence, and Advice the change to make.
	Text, Advice string
}

// A rule reports its findings to the run. Later rules do not see the calls that an earlier one has explained, so
// causes stand before their symptoms.
var rules = []func(*run){
	failedWrites,
	failedLocks,
	lockWaits,
	failingCalls,
	singleStripe,
	wideStripesOfSmallFiles,
	sharedStripes,
	manySmallFiles,
	droppedCache,
	repeatedOpen,
	manyAttributes,
	listingByIndex,
	costlySelections,
	stridedAccess,
	headerGrowth,
	classicFilling,
	filledRecords,
	frequentFlushes,
	formatting,
	syncTime,
	collectiveFallback,
	flushedChunks,
	thrashingCache,
	emptyChunks,
	chunkShape,
	tinyChunks,
	metadataWrites,
	metadataReads,
	truncateTime,
	filledOnFirstWrite,
	interleavedRecords,
	readModifyWrite,
	sieving,
	rereading,
	contiguousShape,
	filling,
	compression,
	conversion,
	randomAccess,
	smallTransfers,
	independentIO,
	misalignedAccess,
	singleRank,
	slowRanks,
	lateRanks,
}

// Find returns a run's findings, the costliest first.
func Find(d *digest.Digest) []Finding {
	r := newRun(d)
	for _, rule := range rules {
		rule(r)
	}
	if d.Whole != nil {
		// A part of a run can look faulty only because the rest is hidden.
		whole := Find(d.Whole)
		r.findings = slices.DeleteFunc(r.findings, func(f Finding) bool {
			return !slices.ContainsFunc(whole, f.isPartOf)
		})
	}
	for i := range r.findings {
		if f := &r.findings[i]; !f.Site.Known() {
			f.Site = siteOf(d, f.Calls)
		}
	}
	slices.SortStableFunc(r.findings, func(a, b Finding) int { return cmp.Compare(b.Time, a.Time) })
	return r.findings
}

func (f Finding) isPartOf(whole Finding) bool {
	return f.ID == whole.ID && f.Title == whole.Title &&
		slices.ContainsFunc(whole.Calls, func(c *digest.Call) bool { return c.File == f.File })
}

// MarshalJSON gives the form that the JSON of a report and of a diff share.
func (f Finding) MarshalJSON() ([]byte, error) {
	path := make([]string, len(f.Path))
	for i, name := range f.Path {
		path[i] = text.Valid(name)
	}
	return json.Marshal(struct {
		ID        string    `json:"id"`
		Title     string    `json:"title"`
		File      string    `json:"file"`
		Object    string    `json:"object"`
		Path      []string  `json:"path"`
		Seconds   float64   `json:"seconds"`
		WallShare float64   `json:"wall_share"`
		Estimated bool      `json:"estimated"`
		Text      string    `json:"text"`
		Advice    string    `json:"advice"`
		Site      *SiteJSON `json:"site"`
	}{
		f.ID, f.Title, text.Valid(f.File), text.Valid(f.Object), path, text.Seconds(f.Time), f.WallShare, f.Estimated,
		text.Valid(f.Text), text.Valid(f.Advice), JSONOf(f.Site),
	})
}

// siteOf is the site that made most of the time of some calls. It is unknown if more of that time has none.
func siteOf(d *digest.Digest, calls []*digest.Call) digest.Site {
	if sites := d.SitesOf(calls...); len(sites) > 0 {
		return sites[0].Site
	}
	return digest.Site{}
}

// A SiteJSON is a site as the JSON of a report and of a diff has it. It has either a file and a line, or a binary and
// an offset.
type SiteJSON struct {
	Function string `json:"function"`
	File     string `json:"file"`
	Line     int64  `json:"line"`
	Binary   string `json:"binary,omitempty"`
	Offset   uint64 `json:"offset,omitempty"`
}

// JSONOf gives nil for an unknown site.
func JSONOf(site digest.Site) *SiteJSON {
	switch {
	case !site.Known():
		return nil
	case site.Line == 0:
		return &SiteJSON{Function: text.Valid(site.Function), Binary: text.Valid(site.File), Offset: site.Offset}
	}
	return &SiteJSON{Function: text.Valid(site.Function), File: text.Valid(site.File), Line: site.Line}
}

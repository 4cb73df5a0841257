package findings

import (
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

// siteOf is the site that made most of the time of a finding's calls. It is unknown if more of that time has none.
func siteOf(d *digest.Digest, f *Finding) digest.Site {
	if sites := d.SitesOf(f.Calls...); len(sites) > 0 {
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

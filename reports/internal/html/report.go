package html

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/findings"
	"iotrace/reports/internal/page"
	"iotrace/reports/internal/text"
)

// A report is what assets/report.html is filled with.
type report struct {
	*page.Page
	Findings []findings.Finding
	Run      run
	// LacksNames is true if some names are not even among the extras.
	LacksNames bool
}

// run is the scripts' data, apart from the cells.
type run struct {
	Groups       []rankGroup `json:"groups"`
	Paths        []callPath  `json:"paths"`
	Places       []place     `json:"places"`
	Layers       []layer     `json:"layers"`
	Findings     []string    `json:"findings"`
	Timeline     timeline    `json:"timeline"`
	Messages     messages    `json:"messages"`
	Targets      []target    `json:"targets"`
	SizeSlots    []string    `json:"sizeSlots"`
	LatencySlots []string    `json:"latencySlots"`
	Estimated    bool        `json:"estimated"`
	SeesKernel   bool        `json:"seesKernel"`

	CutPaths int `json:"-"`
	// Unplaced is what moved on Lustre without a known target.
	Unplaced int64 `json:"-"`
}

// Write renders the page of p, whose digest is d.
func Write(w io.Writer, p profile.Profile, d *digest.Digest) error {
	return write(w, p, d, defaultLimits)
}

func write(w io.Writer, p profile.Profile, d *digest.Digest, most limits) error {
	found := findings.Find(d)
	choosable := found[:min(len(found), maxFindings)]
	g := newGrid(d, choosable, most)
	cells, err := g.fill(p)
	if err != nil {
		return err
	}
	r := report{page.New(w, d), found, runOf(g, choosable), g.extras.isFull}
	return document{
		layout: "report.html",
		scripts: []string{
			"common.js", "table.js", "chart.js", "timeline.js", "selection.js", "calls.js", "ranks.js", "places.js",
			"messages.js", "report.js",
		},
		writeData: func(w io.Writer) error {
			head, err := json.Marshal(r.Run)
			if err != nil {
				return err
			}
			_, first := fmt.Fprintf(w, `{"run":%s`, head)
			lists := errors.Join(writeList(w, "cells", cells), writeList(w, "extras", g.extras.list))
			_, last := io.WriteString(w, "}")
			return cmp.Or(first, lists, last)
		},
		Title: command(d), Body: r,
	}.write(w)
}

func runOf(g *grid, found []findings.Finding) run {
	if len(g.groups) < len(g.Ranks) {
		g.calls.addSpreads(g.groupOf)
	}
	r := run{
		Groups: []rankGroup{}, Paths: g.calls.paths, Places: g.names.places, Layers: layers(), Findings: []string{},
		Timeline: timelineOf(g.Digest), Messages: messagesOf(g.Digest), Estimated: g.Estimated,
		SizeSlots:    slots(profile.SizeBounds[:], text.Bytes),
		LatencySlots: slots(profile.LatencyBounds[:], text.Duration),
		SeesKernel:   g.Traced(profile.LayerPOSIX),
		CutPaths:     len(g.Paths) - len(g.calls.index),
	}
	r.Targets, r.Unplaced = targetsOf(g.Digest)
	for _, group := range g.groups {
		r.Groups = append(r.Groups, describeGroup(g.Digest, group))
	}
	for _, finding := range found {
		r.Findings = append(r.Findings, finding.Title)
	}
	return r
}

// slots labels those of a histogram.
func slots(bounds []int64, word func(int64) string) (labels []string) {
	round := strings.NewReplacer(".00 ", " ", ".0 ", " ")
	for _, bound := range bounds {
		labels = append(labels, "≤ "+round.Replace(word(bound)))
	}
	return append(labels, "> "+round.Replace(word(bounds[len(bounds)-1])))
}

// A fact is left out if its Value is empty.
type fact struct{ Name, Value string }

func factsOf(d *digest.Digest) []fact {
	status := ""
	if d.ExitStatus != nil {
		status = strconv.Itoa(*d.ExitStatus)
	}
	return []fact{
		{"Run time", text.Duration(d.Duration)},
		{"Ranks", text.Count(len(d.Ranks))},
		{"Hosts", text.Count(len(d.Hosts))},
		{"Time in I/O", page.Mark(d.Estimated, text.Percent(d.Total.IO, d.Total.Wall))},
		{"Written", page.Mark(d.Estimated, page.Written(d.Total.Traffic))},
		{"Read", page.Mark(d.Estimated, page.Read(d.Total.Traffic))},
		{"Exit status", status},
	}
}

// Facts head the page.
func (r report) Facts() []fact { return factsOf(r.Digest) }

// Remarks say what the figures are of.
func (r report) Remarks() []string {
	remarks := []string{r.AddedJobs(), r.OutsideIO()}
	killed := slices.DeleteFunc(slices.Clone(r.Ranks), func(rank *digest.Rank) bool { return rank.Signal == 0 })
	if len(killed) > 0 {
		remarks = append(remarks, "A signal ended "+r.Who(killed)+".")
	}
	return slices.DeleteFunc(remarks, func(remark string) bool { return remark == "" })
}

// Notes lists the warnings.
func (r report) Notes() (notes []string) {
	for _, warning := range r.Warnings {
		notes = append(notes, warning.Text)
	}
	if r.Estimated {
		notes = append(notes, "~ marks figures that are estimated.")
	}
	return notes
}

// Overlaps is true if the calls took noticeably longer in all than the ranks spent in I/O.
func (r report) Overlaps() bool { return r.CallTime() > r.Total.IO+r.Total.IO/20 }

// HasCutNames is true if some places stand for many names.
func (r report) HasCutNames() bool {
	return slices.ContainsFunc(r.Run.Places, func(p place) bool { return p.Cut > 0 })
}

// HasLibraryCalls is true if any I/O went through a traced library.
func (r report) HasLibraryCalls() bool { return r.Breakdown().Library() > 0 }

// HasTransfers is true if there are histograms to draw.
func (r report) HasTransfers() bool { return slices.ContainsFunc(r.Paths, inHistograms) }

// Unexplained says where the I/O time went that no finding accounts for, if that is much.
func (r report) Unexplained() string { return findings.Unexplained(r.Digest, r.Findings) }

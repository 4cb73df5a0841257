package aggregate

import (
	"testing"

	"iotrace/aggregate/profile"
)

func TestASharedFileFollowsRenamesOnOtherNodes(t *testing.T) {
	type list = []profile.Rename
	rename := func(time int64, from, to string) profile.Rename {
		return profile.Rename{From: from, To: to, Time: time}
	}
	// The file is opened for the first time from 100 to 110, and for the last time until 300.
	for want, renames := range map[string]list{
		"/run/out":       {rename(400, "/run/tmp", "/run/out")},
		"/done/last":     {rename(400, "/run/tmp", "/run/last"), rename(500, "/run", "/done")},
		"/run/latest":    {rename(200, "/run/tmp", "/run/latest"), rename(400, "/run/tmp", "/run/latest")},
		"/run/not-older": {rename(50, "/run/tmp", "/run/older"), rename(400, "/run/tmp", "/run/not-older")},
		"/run/tmp":       {rename(200, "/run/tmp", "/run/step1"), rename(400, "/run/tmp", "/run/step2")},
	} {
		node := func(job string, layer string) *profile.Part {
			return &profile.Part{
				Header:    profile.Header{Jobs: []profile.Job{{ID: job}}},
				Functions: []profile.Function{{Layer: layer, Op: profile.OpOpen}},
				Paths:     []profile.Path{{Parent: profile.NoPath}},
				Files:     []profile.File{{}, {Name: "/run/tmp"}},
				Processes: []profile.Process{
					{Job: job, Rows: []profile.Row{{File: 1, Calls: 2, First: 100, Slowest: 10, Last: 300}}},
				},
			}
		}
		shared, local := node("a", profile.LayerMPIIO), node("b", profile.LayerPOSIX)
		p, err := followRenames(profile.Of(&profile.Part{Header: profile.Header{Renames: renames}}, shared, local))
		must(t, err)
		for _, err := range p.Parts() {
			must(t, err)
		}
		if shared.Files[1].Name != want || local.Files[1].Name != "/run/tmp" {
			t.Errorf("want %s and a node's own file unchanged, got %v and %v", want, shared.Files, local.Files)
		}
	}
}

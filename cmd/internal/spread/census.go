package spread

import (
	"slices"

	"iotrace/aggregate"
	"iotrace/aggregate/profile"
)

type rank struct {
	job    string
	number int
}

// A census is what the headers say.
type census struct {
	// elsewhere holds the ranks in the nodes' parts, and counts includes the user's own.
	elsewhere     map[rank]bool
	counts, sizes map[string]int
	// hasExcuse is true if a node has said why it traced nothing.
	hasSnapshots, hasExcuse bool
}

func (p *Plan) takeCensus(own *profile.Part) census {
	c := census{elsewhere: map[rank]bool{}, counts: map[string]int{}, sizes: map[string]int{}}
	headers, err := aggregate.Headers(p.Folders(), aggregate.Options{})
	if err != nil {
		headers, _ = aggregate.Headers(p.Folders(), aggregate.Options{SkipDamaged: true}) // There may be no part.
	}
	headers = slices.DeleteFunc(headers, func(h profile.Header) bool { return h.ID == own.ID })
	for _, header := range append(headers, own.Header) {
		isOwn := header.ID == own.ID
		c.hasSnapshots = c.hasSnapshots || !header.Final && !isOwn
		for _, j := range header.Jobs {
			c.hasExcuse = c.hasExcuse || len(j.Ranks) == 0
			c.sizes[j.ID] = max(c.sizes[j.ID], j.Size, 1)
			for _, number := range j.Ranks {
				if r := (rank{j.ID, number}); !c.elsewhere[r] {
					c.counts[j.ID]++
					c.elsewhere[r] = !isOwn
				}
			}
		}
	}
	return c
}

func (c *census) lacksRanks(r record) bool { return c.counts[r.Job] < max(c.sizes[r.Job], r.Size, 1) }

// disown empties the ranks that a node's tracer has too. That happens where a
// remote shell is really a local one, whose ranks cannot tell that they descend from iotrace.
func (c *census) disown(own *profile.Part) {
	for i, process := range own.Processes {
		if c.elsewhere[rank{process.Job, process.Rank}] {
			own.Processes[i] = profile.Process{PID: process.PID, Program: process.Program, Rank: profile.NoRank}
		}
	}
	for i, j := range own.Jobs {
		own.Jobs[i].Ranks = slices.DeleteFunc(j.Ranks, func(number int) bool { return c.elsewhere[rank{j.ID, number}] })
	}
}

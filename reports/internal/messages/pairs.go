package messages

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/page"
	"iotrace/reports/internal/text"
)

const (
	mostReceivers = 12
	mostPairs     = 1024
)

// addPairs shows each job's traffic as matrices if they fit, and as a list if not.
func addPairs(p *page.Page) {
	for pairs := p.Messages.Pairs; len(pairs) > 0; {
		end := slices.IndexFunc(pairs, func(pair digest.Pair) bool { return pair.From.Job != pairs[0].From.Job })
		if end < 0 {
			end = len(pairs)
		}
		job := pairs[:end]
		pairs = pairs[end:]
		var receivers []int
		for _, pair := range job {
			receivers = append(receivers, pair.To)
		}
		slices.Sort(receivers)
		if receivers = slices.Compact(receivers); len(receivers) <= mostReceivers && len(job) <= mostPairs {
			counts := matrix(p, "Messages", job, receivers, func(pair digest.Pair) string {
				return text.Count(pair.Messages)
			})
			if sizes := matrix(p, "Bytes", job, receivers, size); counts.Fits() && sizes.Fits() {
				p.Section(counts.Render(p.Style))
				p.Section(sizes.Render(p.Style))
				continue
			}
		}
		p.Section(list(p, job))
	}
}

func size(pair digest.Pair) string {
	switch pair.UnknownSizes {
	case 0:
		return text.Count(pair.Bytes)
	case pair.Messages:
		return "unknown"
	}
	return "≥" + text.Count(pair.Bytes)
}

func receiver(rank int) string {
	if rank == profile.NoRank {
		return "unknown"
	}
	return strconv.Itoa(rank)
}

func matrix(p *page.Page, title string, pairs []digest.Pair, receivers []int,
	cell func(digest.Pair) string) *text.Table {
	var heading []string
	for _, rank := range receivers {
		heading = append(heading, "to "+receiver(rank))
	}
	table := &text.Table{}
	table.Add(title, heading...)
	for len(pairs) > 0 {
		sender, cells := pairs[0].From, slices.Repeat([]string{"."}, len(receivers))
		for ; len(pairs) > 0 && pairs[0].From == sender; pairs = pairs[1:] {
			cells[slices.Index(receivers, pairs[0].To)] = cell(pairs[0])
		}
		table.Add("from "+p.RankName(sender.RankID), cells...)
	}
	return table
}

func list(p *page.Page, pairs []digest.Pair) string {
	var rest string
	if len(pairs) > mostPairs {
		rest = page.Paragraph("These are the largest of %s pairs, which --format json lists in full.",
			text.Count(len(pairs)))
		pairs = slices.Clone(pairs)
		slices.SortStableFunc(pairs, func(a, b digest.Pair) int { return cmp.Compare(b.Bytes, a.Bytes) })
		pairs = pairs[:mostPairs]
	}
	table := text.Table{}
	table.Add("Sender and receiver", "messages", "bytes")
	for _, pair := range pairs {
		table.Add(fmt.Sprintf("  %s to %s", p.RankName(pair.From.RankID), receiver(pair.To)), text.Count(pair.Messages),
			size(pair))
	}
	return table.Render(p.Style) + rest
}

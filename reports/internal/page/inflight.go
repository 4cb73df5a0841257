package page

import (
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

// A stall is a place in which ranks were in flight.
type stall struct {
	path         *digest.Path
	file, object string
	site         digest.Site
}

// Stalls has a sentence for each place in which calls had not returned.
func (p *Page) Stalls() (sentences []string) {
	var order []stall
	ranks, ages := map[stall][]*digest.Rank{}, map[stall]int64{}
	for _, open := range p.InFlight {
		if !open.Innermost {
			continue
		}
		key := stall{open.Path, open.File, open.Object, open.Site}
		if ranks[key] == nil {
			order = append(order, key)
		}
		ranks[key], ages[key] = append(ranks[key], open.Rank), max(ages[key], open.Age)
	}
	for _, key := range order {
		age, place := ", for ", Place(key.file, key.object)
		if len(ranks[key]) > 1 {
			age += "up to "
		}
		if place != "" {
			place = " on " + place
		}
		if key.site.Known() {
			place += ", from " + key.site.String()
		}
		sentences = append(sentences, p.Who(ranks[key])+age+text.Duration(ages[key])+": "+key.path.String()+place)
	}
	return sentences
}

// Ranks whose ends are within endSpan nanoseconds were killed or recorded together.
const endSpan = 100e6

// Absent names the ranks that had no open call while others of their job did.
// In a hang, they are the ones waited for.
func (p *Page) Absent() (sentences []string) {
	waiting, lastEnd := map[*digest.Rank]bool{}, map[string]int64{}
	for _, open := range p.InFlight {
		job := open.Rank.Job
		waiting[open.Rank], lastEnd[job] = true, max(lastEnd[job], open.Start+open.Age)
	}
	var outside, ended []*digest.Rank
	for _, rank := range p.Ranks {
		switch end, stalled := lastEnd[rank.Job]; {
		case !stalled || waiting[rank]:
		case rank.End < end-endSpan:
			ended = append(ended, rank)
		default:
			outside = append(outside, rank)
		}
	}
	if len(outside) > 0 {
		sentences = append(sentences, p.Who(outside)+": in no traced call")
	}
	if len(ended) > 0 {
		sentences = append(sentences, p.Who(ended)+": had ended")
	}
	return sentences
}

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

// AbsentRanks names those that had no open call while others of their job did.
func (p *Page) AbsentRanks() (sentences []string) {
	outside, ended := p.Absent()
	if len(outside) > 0 {
		sentences = append(sentences, p.Who(outside)+": in no traced call")
	}
	if len(ended) > 0 {
		sentences = append(sentences, p.Who(ended)+": had ended")
	}
	return sentences
}

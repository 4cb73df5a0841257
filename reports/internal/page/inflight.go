package page

import (
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

// A stall is a place in which ranks were in flight.
type stall struct {
	path         *digest.Path
	file, object string
}

// Stalls has a sentence for each place in which calls had not returned.
func (p *Page) Stalls() (sentences []string) {
	var order []stall
	ranks, ages := map[stall][]*digest.Rank{}, map[stall]int64{}
	for _, open := range p.InFlight {
		if !open.Innermost {
			continue
		}
		key := stall{open.Path, open.File, open.Object}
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
		sentences = append(sentences, p.Who(ranks[key])+age+text.Duration(ages[key])+": "+key.path.String()+place)
	}
	return sentences
}

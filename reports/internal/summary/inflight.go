package summary

import (
	"strings"

	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/page"
	"iotrace/reports/internal/text"
)

// A stall is the ranks that were in flight in one place.
type stall struct {
	path         *digest.Path
	file, object string
}

func inFlight(p *page.Page) string {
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
	if len(order) == 0 {
		return ""
	}
	lines := []string{p.Style.Bold("Calls that had not returned") + "\n"}
	for _, key := range order[:min(len(order), mostInFlight)] {
		who, age := p.Who(ranks[key]), "for "
		if len(ranks[key]) > 1 {
			age = "for up to "
		}
		place := page.Place(key.file, key.object)
		if place != "" {
			place = " on " + place
		}
		lines = append(lines, text.Wrap("  ", who+", "+age+text.Duration(ages[key])+": "+key.path.String()+place))
	}
	if len(order) > mostInFlight {
		lines = append(lines, text.Wrap("  ", "and "+text.Count(len(order)-mostInFlight)+" more, which --format json lists"))
	}
	return strings.Join(lines, "")
}

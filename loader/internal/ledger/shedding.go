package ledger

import (
	"sort"

	"iotrace/aggregate/profile"
)

// shedding follows the periods in which the shed functions were not watched.
type shedding struct {
	// turns holds the moments at which those began and ended, and rested their length until each.
	turns, rested []uint64
	// byTimeAlone is true once calls were estimated without the kernel's count of transfers.
	byTimeAlone bool
}

func (r *shedding) setTurns(turns []uint64) {
	for _, moment := range turns[len(r.turns):] {
		r.turns, r.rested = append(r.turns, moment), append(r.rested, r.restedUntil(moment))
	}
}

func (r *shedding) restedUntil(moment uint64) uint64 {
	past := sort.Search(len(r.turns), func(i int) bool { return r.turns[i] > moment })
	if past == 0 {
		return 0
	}
	return r.rested[past-1] + uint64(past%2)*(moment-r.turns[past-1])
}

// shedFunctions names the shed functions that were called, and says what share of the time so far they rested.
func (l *Ledger) shedFunctions(now uint64) (names []string, share float64) {
	for _, number := range l.functionNumbers {
		if function := &l.info.Functions[number]; l.info.Shedding.Functions[number] && function.Layer == profile.LayerPOSIX {
			names = append(names, "system calls")
		} else if l.info.Shedding.Functions[number] {
			names = append(names, function.Name)
		}
	}
	return names, float64(l.restedUntil(now)) / float64(max(now-l.info.Clock.Epoch, 1))
}

func (l *Ledger) isShed(path int32) bool {
	return l.info.Shedding.Functions[l.functionNumbers[l.paths[path].Function]]
}

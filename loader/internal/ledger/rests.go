package ledger

import (
	"sort"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/records"
)

// rests records when the shed functions were not watched.
type rests struct {
	// turns holds the moments at which rests began and ended, and rested the time at rest until each.
	turns, rested []uint64
	shed          [records.MaxFunctions]uint8
	// ByTimeAlone is true once calls were estimated without the kernel's count of transfers.
	ByTimeAlone bool
}

// Turn records that a rest of the given functions begins or, without them, ends.
func (r *rests) Turn(moment uint64, shed *[records.MaxFunctions]uint8) {
	r.turns, r.rested = append(r.turns, moment), append(r.rested, r.restedUntil(moment))
	if shed != nil {
		r.shed = *shed
	}
}

func (r *rests) restedUntil(moment uint64) uint64 {
	past := sort.Search(len(r.turns), func(i int) bool { return r.turns[i] > moment })
	if past == 0 {
		return 0
	}
	return r.rested[past-1] + uint64(past%2)*(moment-r.turns[past-1])
}

// Shed names the shed functions that were called, and says what share of the time so far they rested.
func (l *Ledger) Shed(now uint64) (names []string, share float64) {
	for _, number := range l.functionNumbers {
		if function := &l.Functions[number]; l.shed[number] != 0 && function.Layer == profile.LayerPOSIX {
			names = append(names, "system calls")
		} else if l.shed[number] != 0 {
			names = append(names, function.Name)
		}
	}
	return names, float64(l.restedUntil(now)) / float64(max(now-l.Epoch, 1))
}

func (l *Ledger) isShed(path int32) bool {
	return l.shed[l.functionNumbers[l.paths[path].Function]] != 0
}

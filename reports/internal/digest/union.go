package digest

import "iotrace/aggregate/profile"

// A Union finds when any of many calls was under way. Its zero value is empty.
type Union struct {
	// Each level is empty, or unites twice as many lists as the one before. Lists of like length meet in this way, so
	// that a short one does not cost a pass over a long one.
	levels []profile.Intervals
	doubt  int64
}

// Add takes in a list, which it does not change.
func (u *Union) Add(list profile.Intervals) {
	if len(list) == 0 {
		return
	}
	for i, level := range u.levels {
		if level == nil {
			u.levels[i] = list
			return
		}
		list, u.levels[i] = u.unite(level, list), nil
	}
	u.levels = append(u.levels, list)
}

// addEvenly takes in calls of which only their time and the span that holds them are known.
func (u *Union) addEvenly(span profile.Span, time int64) {
	if time > 0 && span.End > span.Start {
		u.Add(profile.Intervals{{Start: span.Start, End: span.End, Busy: min(time, span.End-span.Start)}})
	}
}

func (u *Union) unite(a, b profile.Intervals) profile.Intervals {
	united, doubt := a.Unite(b)
	u.doubt += doubt
	return united
}

// Result unites all the lists so far. Their total is right to within doubt.
func (u *Union) Result() (united profile.Intervals, doubt int64) {
	for _, level := range u.levels {
		if united == nil {
			united = level
		} else if level != nil {
			united = u.unite(level, united)
		}
	}
	if len(u.levels) > 1 {
		u.levels = []profile.Intervals{united}
	}
	return united, u.doubt
}

// hasIntervals is false for an old part, and where most calls ran unseen between samples.
func hasIntervals(part *profile.Part, process *profile.Process) bool {
	if part.Revision == 0 {
		return false
	}
	for row := range process.AllRows() {
		if row.Estimated && part.Functions[part.Paths[row.Path].Function].IsCall() {
			return false
		}
	}
	return true
}

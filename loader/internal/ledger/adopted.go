package ledger

import (
	"maps"
	"slices"
)

// Traces is true if the process is running and traced.
func (l *Ledger) Traces(pid int) bool {
	p := l.running(pid)
	return p != nil && p.traced
}

// DropEnded forgets the processes that ended before a moment and have been given
// in full. The others change their places in later parts, so no events may refer to them.
func (l *Ledger) DropEnded(before int64) {
	isOver := func(p *process) bool { return p.settled && p.record.End < before }
	maps.DeleteFunc(l.byKey, func(_ uint64, p *process) bool { return isOver(p) })
	l.born, l.listed = slices.DeleteFunc(l.born, isOver), slices.DeleteFunc(l.listed, isOver)
	for i, p := range l.listed {
		p.index = int32(i)
	}
}

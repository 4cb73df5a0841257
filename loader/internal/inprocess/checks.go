package inprocess

import (
	"slices"
	"unsafe"

	"iotrace/loader/internal/records"
)

// These checks keep a wild write in the job from making the tracer fail, and notice most such writes.

// areCounts is false for a number beyond any count of calls, bytes or nanoseconds.
func areCounts(numbers ...uint64) bool {
	return !slices.ContainsFunc(numbers, func(number uint64) bool { return number >= 1<<58 })
}

func isSoundPath(path *records.CallPath, functions int) bool {
	return path.Length <= records.MaxDepth &&
		!slices.ContainsFunc(path.Functions[:], func(number uint16) bool { return int(number) >= functions })
}

// isSoundRow compares the counters with each other once they stand still. A kill, or a jump out of a signal
// handler, can leave a call half counted.
func (p *process) isSoundRow(row *records.Row) bool {
	if !areCounts(row.Calls, row.Errors, row.Time, row.SelfTime, row.Slowest, row.Bytes) ||
		!areCounts(row.Sizes[:]...) || !areCounts(row.Latencies[:]...) {
		return false
	}
	var timed, sized uint64
	for slot, calls := range row.Latencies {
		timed, sized = timed+calls, sized+row.Sizes[slot]
	}
	lost := &p.segment.header.Lost
	slack := 1 + lost[records.LossReturns] + lost[records.LossUnfinished]
	return p.goneAt == 0 || row.Calls+slack-timed <= 2*slack && row.Errors+sized <= row.Calls+slack &&
		max(row.SelfTime, row.Slowest) <= row.Time && (row.First <= row.Last || row.Last == 0)
}

func isSoundAccount(account *records.Account, process uint64, functions int) bool {
	const widestBin = 56
	return account.Process == process && account.Kind == records.NoteThread && account.Depth < records.MaxDepth &&
		account.BinShift <= widestBin && areCounts(account.Calls, account.Syscalls, account.IoTime, account.MpiTime) &&
		isSoundPath(&account.Path, functions) &&
		!slices.ContainsFunc(account.Frames[:account.Depth+1], func(frame records.Frame) bool {
			return int(frame.Function) >= functions || frame.PathLength > records.MaxDepth
		})
}

func isSoundNote(note []byte, process uint64, functions int) bool {
	switch head := records.Decode[records.ProcessNote](note); head.Kind {
	case records.NoteName:
		name := records.Decode[records.NameHead](note)
		return len(note) == int(unsafe.Sizeof(name))+int(name.Length) &&
			(name.Parent != name.Id || name.Form == records.FormRename)
	case records.NoteGroup:
		group := records.Decode[records.GroupHead](note)
		return len(note) == int(unsafe.Sizeof(group))+4*int(group.Count) && group.Process == process
	case records.NoteThread:
		return isSoundAccount(new(records.Decode[records.Account](note)), process, functions)
	case records.NoteInterval:
		return records.Decode[records.IntervalNote](note).Key.Process == process
	case records.NoteSeries:
		return records.Decode[records.Series](note).Key.Process == process
	case records.NoteSelection:
		selection := records.Decode[records.SelectionNote](note)
		return selection.Key.Process == process && areCounts(selection.Weight)
	case records.NoteRun:
		return records.Decode[records.RunNote](note).Key.Process == process
	case records.NoteStack:
		stack := records.Decode[records.StackHead](note)
		return stack.Key.Process == process && areCounts(stack.Weight) &&
			len(note) <= int(unsafe.Sizeof(stack))+records.StackBytes
	case records.NoteInit, records.NoteFinalize:
		return head.Process == process
	}
	return false
}

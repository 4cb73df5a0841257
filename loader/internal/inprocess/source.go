package inprocess

import (
	"iter"
	"maps"
	"slices"
	"sync/atomic"
	"unsafe"

	"iotrace/bpf/native"
	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/records"
)

// Info implements engine.Source.
func (e *Engine) Info() engine.Info {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return engine.Info{
		Engine: Name, Method: "patched entries", Clock: e.clock, CallCost: e.callCost, SyscallCost: e.callCost,
		Functions: e.tables.Functions(),
	}
}

// Notes implements engine.Source.
func (e *Engine) Notes() (notes [][]byte) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.collect(false)
	notes, e.notes = e.notes, nil
	return notes
}

// Events implements engine.Source. A process whose ring is full waits, so this goes on until it has caught up, or has
// read a ring's worth from each.
func (e *Engine) Events() iter.Seq[[]records.Event] {
	const batchSize = 4096
	return func(yield func([]records.Event) bool) {
		var batch []records.Event
		for range native.EventsRingBytes/(batchSize*unsafe.Sizeof(records.Event{})) + 1 {
			e.mutex.Lock()
			batch, e.events = append(batch[:0], e.events...), nil
			for _, p := range e.living {
				batch = e.readEvents(p, batch, batchSize)
			}
			e.mutex.Unlock()
			if len(batch) == 0 || !yield(batch) {
				return
			}
		}
	}
}

// Read implements engine.Source.
func (e *Engine) Read() *engine.Counters {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	all := &engine.Counters{Losses: e.losses, Untimed: e.untimed}
	all.Rows = e.rowsOf(slices.AppendSeq(slices.Collect(maps.Values(e.ended)), maps.Values(e.living)))
	for _, p := range e.ended {
		all.Sends, all.Sizes = append(all.Sends, p.final.Sends...), append(all.Sizes, p.final.Sizes...)
	}
	for _, p := range e.living {
		e.readCounters(p, all)
	}
	// A program that has not been heard of may yet start, so it stays out of the lasting warnings.
	warnings := engine.Warnings{}
	for sentence, names := range e.warnings {
		warnings[sentence] = maps.Clone(names)
	}
	for _, started := range e.execs {
		warnings.Add(started.warning, started.program)
	}
	all.Warnings = slices.Concat(warnings.Sentences(), e.tables.Warnings())
	return all
}

type row = engine.Entry[records.RowKey, records.Row]

func (e *Engine) rowsOf(processes []*process) iter.Seq[[]row] {
	return func(yield func([]row) bool) {
		for _, p := range processes {
			for at, more := uint64(0), true; more; more = at != 0 {
				var rows []row
				e.mutex.Lock()
				if rows, at = p.readRows(at); p.segment != nil {
					e.readPaths(p)
				}
				e.mutex.Unlock()
				if len(rows) > 0 && !yield(rows) {
					return
				}
			}
		}
	}
}

// readRows returns a batch of rows from an offset in the log, and the offset of the next batch, or 0.
func (p *process) readRows(at uint64) (rows []row, next uint64) {
	const batchSize = 1024
	if p.segment == nil {
		return p.rows, 0
	}
	for block := range p.segment.blocks(at) {
		if block.kind == native.BlockRows || block.kind == native.BlockFoldedRows {
			addEntry(&rows, block, p.key, p.isSoundRow)
		}
		if len(rows) == batchSize {
			return rows, block.end
		}
	}
	return rows, 0
}

// Path implements engine.Source.
func (e *Engine) Path(id uint64) (records.CallPath, bool) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	path, ok := e.paths[id]
	return path, ok
}

// Forget implements engine.Source.
func (e *Engine) Forget(processes map[uint64]bool) error {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	for key := range processes {
		if p := e.ended[key]; p != nil {
			p.free()
			delete(e.ended, key)
		}
	}
	return nil
}

// Unseen implements engine.Source. This engine sees every process from its start.
func (e *Engine) Unseen([]engine.Progress, int64, bool) map[int][]engine.UnseenCall { return nil }

// readNotes needs the mutex, as do the methods below.
func (e *Engine) readNotes(p *process) {
	for note := range p.segment.read(&p.segment.notes, p.goneAt != 0) {
		switch head := records.Decode[records.ProcessNote](note); {
		case head.Kind == records.NoteManyRows:
		case head.Kind == records.NoteExit:
			e.noteKill(int(head.Pid), head.ExitCode&0x7f, min(head.Time, engine.Now()))
		case isSoundNote(note, p.key, len(e.tables.Functions())):
			e.addNote(note)
		default:
			p.segment.damaged = true
		}
	}
}

// readEvents appends at most `most` events, or all if that is negative.
func (e *Engine) readEvents(p *process, events []records.Event, most int) []records.Event {
	before := len(events)
	for raw := range p.segment.read(&p.segment.events, p.goneAt != 0) {
		if event := records.Decode[records.Event](raw); event.Key.Process == p.key {
			events = append(events, event)
		} else if event.Key.Process != 0 {
			p.segment.damaged = true
		}
		if len(events)-before == most {
			break
		}
	}
	if len(events) > before {
		e.readPaths(p)
	}
	return events
}

func (e *Engine) readPaths(p *process) {
	functions, isUnbroken := len(e.tables.Functions()), true
	for block := range p.segment.blocks(p.pathsRead) {
		if isUnbroken = isUnbroken && block.kind != native.BlockUnfinished; isUnbroken {
			p.pathsRead = block.end
		}
		if block.kind != native.BlockPaths {
			continue
		}
		entry := records.Decode[engine.Entry[uint64, records.CallPath]](block.content)
		if isSoundPath(&entry.Value, functions) {
			e.paths[entry.Key] = entry.Value
		} else {
			p.segment.damaged = true
		}
	}
}

// troubles words what a process can report of itself.
var troubles = map[uint64]string{
	native.TroubleNoAnswer: "Some calls of %s, or programs started from there, are missing, as it could not reach " +
		"iotrace in time. That happens if iotrace is stopped, if the process has no descriptor left, and in " +
		"another network namespace.",
	native.TroubleSeccomp: "%s set a seccomp filter, which the library's own system calls could break, so its " +
		"later calls are missing." + useBPF,
	native.TroubleCallSites: "%s calls traced functions from too many places, so some calls are missing. Use a " +
		"narrower --region or fewer --layers.",
	native.TroubleOwnDescriptors: "A thread of %s got descriptors of its own, so some calls may be on the wrong " +
		"file." + useBPF,
	native.TroubleSharedMemory: "A child of %s read or wrote a file in its parent's memory, as after vfork. Those " +
		"calls are missing." + useBPF,
	native.TroubleNoMemory: "%s had no memory left for its counters, so some calls are missing. Raise ulimit -v.",
}

// readCounters adds a process's messages, living threads and losses, and checks its rows.
func (e *Engine) readCounters(p *process, into *engine.Counters) {
	header, functions := p.segment.header, len(e.tables.Functions())
	var rows []row
	for block := range p.segment.blocks(0) {
		isSound := true
		switch block.kind {
		case native.BlockUnfinished, native.BlockPaths, native.BlockIndex:
		case native.BlockThread:
			at := min(header.AccountOffset, uint64(len(block.content)))
			account := records.Decode[records.Account](block.content[at:])
			isSound = account.Process == 0 || isSoundAccount(&account, p.key, functions)
			if isSound && account.Process != 0 {
				into.Threads = append(into.Threads, &account)
			}
		case native.BlockRows, native.BlockFoldedRows:
			rows = rows[:0]
			isSound = addEntry(&rows, block, p.key, p.isSoundRow)
		case native.BlockSends:
			isSound = addEntry(&into.Sends, block, p.key,
				func(sends *records.Sends) bool { return areCounts(sends.Messages, sends.Bytes) })
		case native.BlockMessageSizes:
			isSound = addEntry(&into.Sizes, block, p.key, func(count *uint64) bool { return areCounts(*count) })
		default:
			isSound = false
		}
		// A thread that is ending is half cleared for a moment.
		p.segment.damaged = p.segment.damaged || !isSound && (block.kind != native.BlockThread || p.goneAt != 0)
	}
	e.readPaths(p)
	lost, troubled := header.Lost, atomic.LoadUint64(&header.Troubles)
	if !areCounts(lost[:]...) || troubled >= 1<<len(troubles) || p.segment.damaged {
		e.warnings.Add("%s wrote over iotrace's counters, as a stray pointer does, so its figures may be wrong or "+
			"missing."+useBPF, p.program)
		return
	}
	for kind := range into.Losses {
		into.Losses[kind] += lost[kind]
	}
	for trouble, sentence := range troubles {
		if troubled&trouble != 0 {
			e.warnings.Add(sentence, p.program)
		}
	}
	const dearestCall = 1 << 20
	if cost := header.CallCost; e.callCost == 0 && cost < dearestCall {
		e.callCost = int64(cost)
	}
}

// addEntry returns whether a counter map's entry is sound. Every key begins with its process, or with 0 in calibration.
func addEntry[K, V any](entries *[]engine.Entry[K, V], block block, process uint64, isSound func(*V) bool) bool {
	entry, owner := records.Decode[engine.Entry[K, V]](block.content), records.Decode[uint64](block.content)
	if owner == process && isSound(&entry.Value) {
		*entries = append(*entries, entry)
		return true
	}
	return owner == 0
}

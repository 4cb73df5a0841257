// Package ledger keeps what an engine has recorded, and turns it into a part of a profile.
package ledger

import (
	"crypto/rand"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"iotrace/aggregate/profile"
	"iotrace/internal/launchers"
	"iotrace/loader/internal/access"
	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/names"
	"iotrace/loader/internal/ranks"
	"iotrace/loader/internal/records"
	"iotrace/loader/internal/sites"
	"iotrace/loader/internal/stripes"
)

// A Ledger is safe for concurrent use.
type Ledger struct {
	source  engine.Source
	options engine.Options
	// building is held while a part is made. mutex guards the rest, and is free while the source works for long.
	building, mutex sync.Mutex

	// info is as the source last gave it.
	info     engine.Info
	header   profile.Header
	names    *names.Table
	sites    *sites.Table
	stripes  *stripes.Table
	finished bool
	// untimed is true if library calls were only counted.
	untimed   bool
	callCosts map[uint16]int64
	// unpacked counts the rows of the next part that are held in full, and settledRows those of settled processes.
	unpacked, settledRows int
	doubts                doubts
	selections            selections
	stalls                stalls
	used                  patternLimits
	realigned             stripes.Corrections
	row                   profile.Row

	byKey map[uint64]*process
	// born holds parents before their children. listed is the part's table, and only grows.
	born, listed []*process
	tables
	shedding
}

type process struct {
	ranks.Image
	record profile.Process
	// index is the place in the part's table, or -1.
	index           int32
	traced, ended   bool
	cpuBase         uint64
	calls, syscalls int64
	missed          *estimates
	// intervals holds those that the rows have finished.
	intervals map[threadRow]profile.Intervals
	code      sites.Space
	siteTimes map[siteKey]int64
	// runs holds those that the rows have finished.
	runs       map[records.RowKey]*access.Series
	netcdfSums map[rowKey]*records.NetcdfSums
	// settled is true once the process has ended and its counters are final.
	settled bool
}

// New returns an empty ledger. The options are those that the source records by, with Layers and AsUser set.
func New(source engine.Source, options engine.Options) *Ledger {
	header := NewHeader(options.Layers)
	header.MessageSlotBytes, header.HasEvents = options.MessageSlotBytes, options.OnEvent != nil
	return &Ledger{
		source: source, options: options, names: names.New(), byKey: map[uint64]*process{}, tables: newTables(),
		selections: selections{},
		doubts:     doubts{calls: map[rowKey]bool{}, files: map[direction]bool{}},
		sites:      sites.New(),
		stripes:    stripes.New(options.AsUser),
		header:     header,
	}
}

// NewHeader begins a part of this host.
func NewHeader(layers []string) profile.Header {
	host, _ := os.Hostname() // A host without a name is still traced.
	return profile.Header{
		Revision: profile.Revision, ID: rand.Text(), Host: host, UID: os.Getuid(), Layers: layers,
		Start: time.Now().UnixNano(), ClockUncertainty: -1,
	}
}

// Update takes the source's notes, and passes its events on.
func (l *Ledger) Update() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.options.OnEvent != nil && !l.finished {
		for batch := range l.source.Events() {
			// An event's names were sent before it.
			l.readNotes()
			l.options.AsUser(func() {
				for i := range batch {
					if event, shown := l.event(&batch[i]); shown {
						l.options.OnEvent(event)
					}
				}
			})
		}
	}
	l.readNotes()
}

// manyThreads have enough samples and intervals to double the tracer's memory.
const manyThreads = 64

// collectEagerly gives up some of the tracer's time for the job's memory. Go would let the heap grow to twice its use.
var collectEagerly = sync.OnceFunc(func() { debug.SetGCPercent(20) })

func (l *Ledger) readNotes() {
	notes := l.source.Notes()
	l.info = l.source.Info()
	l.setTurns(l.info.Shedding.Turns)
	for _, note := range notes {
		l.add(note)
	}
	const large = 1 << 12
	if l.names.Len() > 4*large || len(l.born) > large {
		collectEagerly()
	}
}

func (l *Ledger) since(moment uint64) int64 { return int64(moment - l.info.Clock.Epoch) }

// process also serves a process whose first note was lost, so that its rows are kept.
func (l *Ledger) process(key uint64) *process {
	p := l.byKey[key]
	if p == nil {
		p = &process{index: -1, traced: true}
		l.byKey[key], l.born = p, append(l.born, p)
	}
	return p
}

func (l *Ledger) add(note []byte) {
	switch records.Decode[uint32](note) {
	case records.NoteName:
		l.names.Add(note)
	case records.NoteThread:
		account := records.Decode[records.Account](note)
		p := l.process(account.Process)
		l.addThread(p, &p.record, &account)
		l.addOpenSeries(&account, true)
		p.calls, p.syscalls = p.calls+int64(account.Calls), p.syscalls+int64(account.Syscalls)
	case records.NoteInterval:
		l.addInterval(records.Decode[records.IntervalNote](note))
	case records.NoteSeries:
		l.addSeries(records.Decode[records.Series](note))
	case records.NoteSelection:
		l.selections.add(records.Decode[records.SelectionNote](note))
	case records.NoteRun:
		l.addRun(records.Decode[records.RunNote](note))
	case records.NoteSample:
		l.addSample(new(records.Decode[records.Sample](note)))
	case records.NoteCode:
		l.addCode(note)
	case records.NoteStack:
		l.addStack(note)
	case records.NoteGroup:
		l.addGroup(note)
	case records.NoteFork, records.NoteExec, records.NoteAdopt, records.NoteFollow:
		l.begin(note)
	default:
		l.addProcessNote(records.Decode[records.ProcessNote](note))
	}
}

func (l *Ledger) addProcessNote(note records.ProcessNote) {
	span := profile.Span{Start: l.since(note.Start), End: l.since(note.Time)}
	switch note.Kind {
	case records.NoteExit:
		if p := l.byKey[note.Process]; p != nil {
			l.end(p, note)
			if status := unix.WaitStatus(note.ExitCode); status.Signaled() {
				p.record.Signal = int(status.Signal())
			}
		}
	case records.NoteInit:
		p := l.process(note.Process)
		// A note without times only says that a process had MPI loaded at its attach.
		if p.UsesMPI = true; note.Time != 0 && p.record.Init.End == 0 {
			p.record.Init = span
		}
	case records.NoteFinalize:
		p := l.process(note.Process)
		p.UsesMPI, p.record.Finalize = true, span
	}
}

// begin takes the note with which a process starts to run a program.
func (l *Ledger) begin(note []byte) {
	head := records.Decode[records.ProcessNote](note)
	p := l.process(head.Process)
	var parent *ranks.Image
	if old := l.byKey[head.Parent]; old != nil {
		if head.Kind == records.NoteFork {
			p.code = old.code
		}
		if parent = &old.Image; head.Kind == records.NoteExec && old.PID == int(head.Pid) {
			l.end(old, head)
		}
	}
	p.Image, p.traced = engine.ImageOf(note, parent), head.Kind != records.NoteFollow
	p.record.Start, p.cpuBase = l.since(head.Time), head.CpuTime
	// An ancestor that was only read from /proc may be traced itself.
	if p.Parent != nil && p.Parent != parent {
		if traced := l.running(p.Parent.PID); traced != nil {
			p.Parent = &traced.Image
		}
	}
}

func (l *Ledger) end(p *process, note records.ProcessNote) {
	p.ended, p.record.End, p.record.CPUTime = true, l.since(note.Time), max(int64(note.CpuTime-p.cpuBase), 0)
}

func (l *Ledger) running(pid int) *process {
	for _, p := range l.born {
		if p.PID == pid && !p.ended {
			return p
		}
	}
	return nil
}

// unsettled returns the keys of the processes whose counters can no longer change and are not yet settled.
func (l *Ledger) unsettled() map[uint64]bool {
	keys := map[uint64]bool{}
	for key, p := range l.byKey {
		if p.ended && !p.settled {
			keys[key] = true
		}
	}
	return keys
}

// HasRunningPrograms is true if a traced program has not ended yet.
func (l *Ledger) HasRunningPrograms() bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.readNotes()
	return len(l.runningPrograms()) > 0
}

// runningPrograms leaves out the daemons that launchers leave behind.
func (l *Ledger) runningPrograms() (programs []string) {
	for _, p := range l.born {
		if p.traced && !p.ended && !p.IsLauncher() && !launchers.IsRemoteShell(p.Program) {
			programs = append(programs, p.Program)
		}
	}
	return programs
}

// DropEnded forgets the processes that ended before a moment and have been given
// in full. The others change their places in later parts, so no events may refer to them.
func (l *Ledger) DropEnded(before int64) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	isOver := func(p *process) bool { return p.settled && p.record.End < before }
	maps.DeleteFunc(l.byKey, func(_ uint64, p *process) bool { return isOver(p) })
	l.born, l.listed = slices.DeleteFunc(l.born, isOver), slices.DeleteFunc(l.listed, isOver)
	for i, p := range l.listed {
		p.index = int32(i)
	}
}

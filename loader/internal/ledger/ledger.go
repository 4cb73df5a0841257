// Package ledger keeps what the kernel has reported, and turns it into a part of a profile.
package ledger

import (
	"strings"

	"golang.org/x/sys/unix"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/names"
	"iotrace/loader/internal/ranks"
	"iotrace/loader/internal/records"
	"iotrace/symbols/catalog"
)

// Settings say how the calls were recorded.
type Settings struct {
	// Epoch is the kernel's monotonic clock at the part's start.
	Epoch  uint64
	Layers []string
	// KeepsAllFiles keeps the system calls on the runtime's own files.
	KeepsAllFiles bool
	// Untimed is true if library calls were only counted.
	Untimed bool
	// FindPath looks up a call path in the kernel.
	FindPath func(id uint64) (records.CallPath, bool)
}

// A Ledger is not safe for concurrent use.
type Ledger struct {
	Settings
	// Functions is indexed by the numbers in the probes' cookies.
	Functions []catalog.Function
	Names     *names.Table

	byKey map[uint64]*process
	// born holds parents before their children. listed is the part's table, and only grows.
	born, listed []*process
	tables
	rests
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
	// settled is true once the process has ended and its counters are final.
	settled bool
}

// New returns an empty ledger.
func New(settings Settings, functions []catalog.Function) *Ledger {
	return &Ledger{Settings: settings, Functions: functions, Names: names.New(), byKey: map[uint64]*process{}, tables: newTables()}
}

func (l *Ledger) since(moment uint64) int64 { return int64(moment - l.Epoch) }

// process also serves a process whose first note was lost, so that its rows are kept.
func (l *Ledger) process(key uint64) *process {
	p := l.byKey[key]
	if p == nil {
		p = &process{index: -1, traced: true}
		l.byKey[key], l.born = p, append(l.born, p)
	}
	return p
}

// Add takes any note but a mapping or an alarm.
func (l *Ledger) Add(kind uint32, note []byte) {
	switch kind {
	case records.NoteName:
		l.Names.Add(note)
	case records.NoteThread:
		account := records.Decode[records.Account](note)
		p := l.process(account.Process)
		l.addThread(p, &p.record, &account)
		p.calls, p.syscalls = p.calls+int64(account.Calls), p.syscalls+int64(account.Syscalls)
	case records.NoteSample:
		l.addSample(new(records.Decode[records.Sample](note)))
	case records.NoteGroup:
		l.addGroup(note)
	case records.NoteExec:
		exec := records.Decode[records.ExecNote](note)
		l.addExec(&exec)
	default:
		l.addProcessNote(records.Decode[records.ProcessNote](note))
	}
}

func (l *Ledger) addProcessNote(note records.ProcessNote) {
	span := profile.Span{Start: l.since(note.Start), End: l.since(note.Time)}
	switch note.Kind {
	case records.NoteFork:
		p := l.begin(note)
		if p.Forked = true; p.Parent != nil {
			p.Program, p.Args, p.Env = p.Parent.Program, p.Parent.Args, p.Parent.Env
		}
	case records.NoteAdopt, records.NoteFollow:
		p := l.begin(note)
		p.Image, p.traced = *ranks.Describe(p.PID), note.Kind == records.NoteAdopt
		if p.Parent != nil {
			if parent := l.running(p.Parent.PID); parent != nil {
				p.Parent = &parent.Image
			}
		}
	case records.NoteExit:
		if p := l.byKey[note.Process]; p != nil {
			l.end(p, note)
			if status := unix.WaitStatus(note.ExitCode); status.Signaled() {
				p.record.Signal = int(status.Signal())
			}
		}
	case records.NoteInit:
		if p := l.process(note.Process); !p.UsesMPI || p.record.Init.End == 0 {
			p.UsesMPI, p.record.Init = true, span
		}
	case records.NoteFinalize:
		p := l.process(note.Process)
		p.UsesMPI, p.record.Finalize = true, span
	}
}

func (l *Ledger) begin(note records.ProcessNote) *process {
	p := l.process(note.Process)
	p.PID, p.record.Start, p.cpuBase = int(note.Pid), l.since(note.Time), note.CpuTime
	if parent := l.byKey[note.Parent]; parent != nil {
		p.Parent = &parent.Image
	}
	return p
}

func (l *Ledger) end(p *process, note records.ProcessNote) {
	p.ended, p.record.End, p.record.CPUTime = true, l.since(note.Time), max(int64(note.CpuTime-p.cpuBase), 0)
}

func (l *Ledger) addExec(note *records.ExecNote) {
	p := l.begin(note.Head)
	if old := l.byKey[note.Head.Parent]; old != nil && old.PID == p.PID {
		l.end(old, note.Head)
	}
	p.Program = unix.ByteSliceToString(note.Program[:])
	p.Args = strings.Split(strings.TrimRight(string(note.Args[:]), "\x00"), "\x00")
	var entries []string
	for i := range note.Variables {
		if entry := unix.ByteSliceToString(note.Variables[i][:]); entry != "" {
			entries = append(entries, entry)
		}
	}
	p.Env = ranks.ParseEnv(entries)
}

func (l *Ledger) running(pid int) *process {
	for _, p := range l.born {
		if p.PID == pid && !p.ended {
			return p
		}
	}
	return nil
}

// Origin returns the pid of the process that forked the one with the given key, or 0, and whether that one only launches ranks.
func (l *Ledger) Origin(key uint64) (parent int32, isLauncher bool) {
	if p := l.byKey[key]; p != nil && p.Parent != nil {
		return int32(p.Parent.PID), p.IsLauncher()
	}
	return 0, false
}

// WorldSize returns the number of ranks that a process's launcher has announced, or 0.
func (l *Ledger) WorldSize(key uint64) int {
	place, _ := l.process(key).Place()
	return place.Size
}

// MarkMPI says that a process was found to have MPI loaded when tracing began.
func (l *Ledger) MarkMPI(pid int) {
	if p := l.running(pid); p != nil {
		p.UsesMPI = true
	}
}

// Running returns the traced processes that have not ended.
func (l *Ledger) Running() (images []ranks.Image) {
	for _, p := range l.born {
		if p.traced && !p.ended {
			images = append(images, p.Image)
		}
	}
	return images
}

// Ended returns the keys of the processes whose counters can no longer change and are not yet settled.
func (l *Ledger) Ended() map[uint64]bool {
	keys := map[uint64]bool{}
	for key, p := range l.byKey {
		if p.ended && !p.settled {
			keys[key] = true
		}
	}
	return keys
}

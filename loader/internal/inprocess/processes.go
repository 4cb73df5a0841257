package inprocess

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"iotrace/bpf/native"
	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/records"
)

// A process is one program image that has the library.
type process struct {
	key uint64
	// pid is the tracer's number for it, and ownPID the one in its own namespace.
	pid, ownPID int
	program     string
	// segment is nil once a process with few counters has ended. They are then in rows.
	segment *segment
	rows    []row
	// final holds the other counters of a process that has ended.
	final *engine.Counters
	// pathsRead is how far the log has been searched for call paths.
	pathsRead uint64
	// goneAt is when it was first found to have ended, and killedAt when its parent learnt of the signal.
	goneAt, killedAt uint64
	signal           int64

	// These go to its forked children.
	unwindableUsed uint64
	onlyCounts     bool
	files          []*plan
}

// addNote needs the mutex, as do the other methods in this file but welcome.
func (e *Engine) addNote(note []byte) {
	e.images.Add(note)
	e.notes = append(e.notes, slices.Clone(note))
}

// welcome gives a new program or a forked child its key and its segment.
func (e *Engine) welcome(c *conversation, request *native.Request, pid int) {
	text := c.hearText(request.Size)
	if c.err != nil || request.Count > request.Size {
		return
	}
	p := &process{key: newKey(), pid: pid, ownPID: int(request.Pid),
		program: unix.ByteSliceToString(request.Program[:])}
	segment, file, err := newSegment(e.options.OnEvent != nil)
	defer file.Close()
	e.mutex.Lock()
	if err != nil {
		e.warnings.Add(notTraced+"as iotrace could not make its counters ("+err.Error()+"). Raise ulimit -f, -n or -v.",
			p.program)
		e.mutex.Unlock()
		return
	}
	p.segment = segment
	head := records.ProcessNote{Pid: int32(pid), Process: p.key, Time: request.Time, CpuTime: request.CpuTime}
	answer := native.Welcome{Process: p.key, Epoch: e.clock.Epoch, SegmentBytes: uint64(len(segment.memory))}
	if request.Kind == native.RequestFork {
		e.beginChild(p, head, request.Process)
	} else {
		e.beginProgram(p, head, text[:request.Count], text[request.Count:])
		answer.WorldSize = uint64(e.images.WorldSize(p.key))
		if e.callCost == 0 {
			answer.CalibrationCookie = records.Site{Function: engine.CalibrationFunction,
				Kind: records.SiteEntry}.Cookie()
		}
	}
	e.living[p.key] = p
	e.mutex.Unlock()
	if c.tell(records.Encode(&answer), file); request.Kind == native.RequestStart {
		c.tell([]byte{0}, e.library.common)
	}
}

// endEarlier ends whatever had this pid before: the same process's last program, or a process whose pid is used again.
func (e *Engine) endEarlier(pid int, successor uint64) {
	for _, earlier := range e.living {
		if earlier.pid == pid {
			e.end(earlier, earlier.key == successor)
		}
	}
}

func (e *Engine) beginChild(p *process, head records.ProcessNote, parentKey uint64) {
	e.endEarlier(p.pid, 0)
	if parent := e.living[parentKey]; parent != nil {
		// The child does not send the names again that its parent has sent.
		e.readNotes(parent)
		p.program, p.unwindableUsed, p.onlyCounts = parent.program, parent.unwindableUsed, parent.onlyCounts
		p.files = parent.files
	}
	head.Kind, head.Parent = records.NoteFork, parentKey
	e.addNote(records.Encode(&head))
}

func (e *Engine) beginProgram(p *process, head records.ProcessNote, arguments, environment string) {
	// An iotrace asks under its own pid, for a child that has none yet.
	starter := p.pid
	if _, known := e.execs[starter]; !known {
		starter = readStat(p.pid).PPID
	}
	started, known := e.execs[starter]
	if known && (starter == p.pid || started.parent == 0) {
		delete(e.execs, starter)
		// The dynamic loader's work counts as the program's, as it does under the kernel's eyes.
		head.Parent, head.Time = cmp.Or(started.parent, e.followers[starter]), started.time
	}
	e.endEarlier(p.pid, head.Parent)
	head.Kind = records.NoteExec
	note := records.ExecNote{Head: head}
	copy(note.Program[:], p.program)
	copy(note.Args[:], arguments)
	wanted, entries := engine.RankVariables(), strings.Split(environment, "\x00")
	for i := range wanted {
		name := unix.ByteSliceToString(records.Encode(&wanted[i].Text))
		isWanted := func(entry string) bool { return name != "" && strings.HasPrefix(entry, name) }
		if at := slices.IndexFunc(entries, isWanted); at >= 0 {
			copy(note.Variables[i][:len(note.Variables[i])-1], entries[at])
		}
	}
	e.addNote(records.Encode(&note))
}

// readStat gives zeros for a process that is gone.
func readStat(pid int) (stat procfs.ProcStat) {
	if proc, err := procfs.NewProc(pid); err == nil {
		stat, _ = proc.Stat()
	}
	return stat
}

// noteKill takes a pid as the process's parent knows it.
func (e *Engine) noteKill(ownPID int, signal int64, moment uint64) {
	for _, p := range e.living {
		if p.ownPID == ownPID && p.isGone(false) {
			p.signal, p.killedAt = signal, moment
		}
	}
}

// isGone looks for a zombie only if that is likely or it must be thorough, as that takes longer.
func (p *process) isGone(thorough bool) bool {
	if errors.Is(unix.Kill(p.pid, 0), unix.ESRCH) {
		return true
	}
	if !thorough && atomic.LoadUint64(&p.segment.header.ExitTime) == 0 {
		return false
	}
	stat := readStat(p.pid)
	return stat.State == "Z" && stat.NumThreads <= 1
}

// collect reads all notes, and ends the processes that are gone.
func (e *Engine) collect(isLast bool) {
	// A parent tells of a kill just after it has reaped the process.
	const parentsDelay = uint64(100 * time.Millisecond)
	now := engine.Now()
	for _, p := range e.living {
		if p.goneAt == 0 && p.isGone(isLast) {
			p.goneAt = now
		}
	}
	for _, p := range e.living {
		e.readNotes(p)
	}
	for _, p := range e.living {
		_, ranAnother := e.execs[p.pid]
		isExplained := p.segment.header.ExitTime != 0 || p.signal != 0 || ranAnother
		if p.goneAt != 0 && (isExplained || isLast || now-p.goneAt > parentsDelay) {
			e.end(p, false)
		}
	}
}

// end takes all that is left in the segment of a process that no longer runs. An exec's own note ends the one before.
func (e *Engine) end(p *process, byExec bool) {
	p.goneAt = cmp.Or(p.goneAt, engine.Now())
	e.readNotes(p)
	e.events = e.readEvents(p, e.events, -1)
	counters := &engine.Counters{}
	e.readCounters(p, counters)
	e.explainUnseen(p)
	p.files = nil
	note := records.ProcessNote{Kind: records.NoteExit, Pid: int32(p.pid), Process: p.key, ExitCode: p.signal,
		CpuTime: p.segment.header.CpuTime}
	var threadsCPU uint64
	for _, account := range counters.Threads {
		threadsCPU += account.CpuSeen
		e.addNote(records.Encode(account))
	}
	for kind, count := range counters.Losses {
		e.losses[kind] += count
	}
	counters.Threads, p.final, e.ended[p.key] = nil, counters, p
	exitTime := p.segment.header.ExitTime
	if exitTime < e.clock.Epoch || exitTime > engine.Now() {
		exitTime, note.CpuTime = 0, threadsCPU
	}
	if note.Time = cmp.Or(exitTime, e.execs[p.pid].time, p.killedAt, p.goneAt); !byExec {
		e.addNote(records.Encode(&note))
	}
	// A script can run thousands of programs between two snapshots, and a segment takes far more than their rows.
	if rows, next := p.readRows(0); next == 0 {
		p.segment.close()
		p.segment, p.rows = nil, slices.Clone(rows) // The copy has no room to spare.
	}
	delete(e.living, p.key)
}

func (p *process) free() {
	if p.segment != nil {
		p.segment.close()
	}
	p.segment, p.rows = nil, nil
}

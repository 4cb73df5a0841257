package perfetto

import (
	"fmt"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/export"
)

// A partWriter writes the processes of one part.
type partWriter struct {
	*trace
	part   *profile.Part
	depths []int
	// pids holds each process's ID in the trace, or 0 before it is described.
	pids    []int64
	threads map[threadKey]*track
	order   []*track
	buffer  message
}

type threadKey struct{ process, tid int32 }

func (t *trace) writePart(part *profile.Part) error {
	w := &partWriter{
		trace: t, part: part, depths: export.Depths(part),
		pids: make([]int64, len(part.Processes)), threads: map[threadKey]*track{},
	}
	if part.Events == nil {
		return nil
	}
	for event, err := range part.Events {
		if err != nil {
			return err
		}
		w.writeSlice(&event, false)
	}
	for i := range part.Processes {
		process := &part.Processes[i]
		for _, open := range slices.Backward(process.InFlight) {
			w.writeSlice(&profile.Event{
				Process: int32(i), TID: int32(open.TID), Path: open.Path, File: open.File, Object: open.Object,
				Start: open.Start, Duration: process.End - open.Start, Bytes: -1, Offset: -1,
			}, true)
		}
	}
	for _, thread := range w.order {
		thread.release(w.stream, 0)
	}
	return nil
}

func (w *partWriter) writeSlice(event *profile.Event, unfinished bool) {
	process := &w.part.Processes[event.Process]
	function := &w.part.Functions[w.part.Paths[event.Path].Function]
	m := w.buffer[:0].number(eventName, w.intern(internedEventNames, function.Name))
	m = m.number(eventCategory, w.intern(internedCategories, function.Layer))
	m = w.annotateText(m, "file", w.part.Files[event.File].Name)
	m = w.annotateText(m, "object", w.part.Objects[event.Object])
	moves := function.Op == profile.OpRead || function.Op == profile.OpWrite || function.Op == profile.OpSend
	if event.Bytes > 0 || event.Bytes == 0 && moves {
		m = w.annotate(m, "bytes", annotationInt, event.Bytes)
	}
	if event.Asked > 0 && event.Asked != event.Bytes {
		m = w.annotate(m, "asked_bytes", annotationInt, event.Asked)
	}
	if event.Offset >= 0 && function.Layer != profile.LayerMPI {
		m = w.annotate(m, "offset", annotationInt, event.Offset)
	}
	if event.Failed {
		m = w.annotate(m, "failed", annotationBool, 1)
	}
	if unfinished {
		m = w.annotate(m, "unfinished", annotationBool, 1)
	} else if function.Layer == profile.LayerMPI {
		m = w.annotatePeer(m, "peer", process, event.Group, event.Peer)
		m = w.annotatePeer(m, "source", process, event.Group, event.Source)
		if event.Tag >= 0 {
			m = w.annotate(m, "tag", annotationInt, int64(event.Tag))
		}
	}
	duration := event.Duration
	if function.Family == profile.FamilyRequest {
		// Requests overlap, which a thread's slices cannot.
		m, duration = w.annotate(m, "latency_ns", annotationInt, duration), 0
	}
	w.buffer = m
	start := w.part.Start + w.part.ClockOffset + event.Start
	w.thread(event).add(w.stream, w.depths[event.Path], start, duration, m)
}

// annotatePeer gives a world rank or, under another name, the communicator's own.
func (w *partWriter) annotatePeer(m message, name string, process *profile.Process, group uint64, peer int32) message {
	switch rank := w.peers.Rank(process, group, peer); {
	case peer == profile.NullPeer:
		return w.annotateText(m, name, "MPI_PROC_NULL")
	case peer < 0:
		return m
	case rank < 0:
		return w.annotate(m, name+"_in_communicator", annotationInt, int64(peer))
	default:
		return w.annotate(m, name, annotationInt, int64(rank))
	}
}

func (w *partWriter) thread(event *profile.Event) *track {
	key := threadKey{event.Process, event.TID}
	if thread := w.threads[key]; thread != nil {
		return thread
	}
	pid := w.pid(event.Process)
	tid, name := pid, "main thread"
	if int(event.TID) != w.part.Processes[event.Process].PID {
		tid, name = w.uniqueID(int64(event.TID)), "thread"
	}
	thread := newTrack(w.nextTrack())
	w.describe(thread.id, message{}.nested(trackThread,
		message{}.number(threadPID, pid).number(threadTID, tid).text(threadName, name)))
	w.threads[key], w.order = thread, append(w.order, thread)
	return thread
}

func (w *partWriter) pid(index int32) int64 {
	if w.pids[index] == 0 {
		process := &w.part.Processes[index]
		w.pids[index] = w.uniqueID(int64(process.PID))
		name := "rank " + w.digest.RankName(digest.RankID{Job: process.Job, Rank: process.Rank})
		if process.Rank == profile.NoRank {
			name = process.Program
		} else if process.Helper {
			name += " helper"
		}
		label := fmt.Sprintf("%s, pid %d on %s", process.Program, process.PID, w.part.Host)
		w.describe(w.nextTrack(), message{}.nested(trackProcess,
			message{}.number(processPID, w.pids[index]).text(processName, name).text(processLabels, label)))
	}
	return w.pids[index]
}

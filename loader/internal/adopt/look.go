package adopt

import (
	"cmp"
	"path/filepath"
	"runtime"

	"golang.org/x/sys/unix"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/adopt/running"
	"iotrace/loader/internal/adopt/stacks"
	"iotrace/loader/internal/names"
	"iotrace/symbols/catalog"
)

// A foundCall is one that a thread was in when its stack was read.
type foundCall struct {
	stacks.Call
	file, object string
	// since is the first of the looks that have found it without a break.
	since int64
}

func (s foundCall) isSyscall() bool { return s.Function.Layer == profile.LayerPOSIX }

func (s foundCall) isAt(other foundCall) bool {
	return s.Function == other.Function && s.Frame == other.Frame && s.Return == other.Return
}

// lockWait is not traced, but is where a job waits for a lock on a shared file system.
var lockWait = catalog.Function{Name: "fcntl", Family: "fcntl", Layer: profile.LayerPOSIX, Op: profile.OpOther,
	Args: catalog.Args{Handle: 1}}

func syscallsOf(functions []catalog.Function) map[int]*catalog.Function {
	byNumber := map[int]*catalog.Function{unix.SYS_FCNTL: &lockWait}
	for i := range functions {
		if number, ok := functions[i].Numbers[runtime.GOARCH]; ok {
			byNumber[number] = &functions[i]
		}
	}
	return byNumber
}

// look replaces what is known of a process's threads by where they are now.
func (a *Adopter) look(process *running.Process, state *watched, now int64) {
	const mostThreads = 32
	var view *stacks.View
	if state.hasLibraries {
		view = a.reader.View(process)
	}
	threads, earlier := process.Threads(), state.threads
	state.threads = map[int][]foundCall{}
	for _, tid := range threads[:min(len(threads), mostThreads)] {
		var found []foundCall
		// Other threads that run are most likely computing, and are left alone.
		if _, waits := process.Waiting(tid); view != nil && (waits || tid == process.PID || len(earlier[tid]) > 0) {
			found = a.libraryCalls(view, tid, earlier[tid])
		}
		found = append(found, a.syscall(process, tid)...)
		for i, unbroken := 0, true; i < len(found); i++ {
			if unbroken = unbroken && i < len(earlier[tid]) && found[i].isAt(earlier[tid][i]); unbroken {
				found[i].since, found[i].file, found[i].object = earlier[tid][i].since,
					cmp.Or(found[i].file, earlier[tid][i].file), earlier[tid][i].object
			} else {
				found[i].since = now
			}
		}
		if len(found) > 0 {
			state.threads[tid] = found
			// The table of handles is that of the moment of attaching.
			name(process, found, state.handles)
		}
	}
	state.handles = nil
}

func (a *Adopter) libraryCalls(view *stacks.View, tid int, earlier []foundCall) (found []foundCall) {
	stack := view.Stack(tid)
	// Frames that could not be reached this time may still be there.
	for _, old := range earlier {
		if !old.isSyscall() && old.Frame > stack.Reached && view.Holds(old.Call) {
			found = append(found, foundCall{Call: old.Call})
		}
	}
	for _, call := range stack.Calls {
		// As in a trace, the messages that a library sends for a call are part of that call.
		if call.Function.Layer != profile.LayerMPI || len(found) == 0 || a.traces(call.Function) {
			found = append(found, foundCall{Call: call})
		}
	}
	return found
}

// syscall returns the call on a file, if any, in which a thread sleeps.
func (a *Adopter) syscall(process *running.Process, tid int) []foundCall {
	wait, waits := process.Waiting(tid)
	function := a.syscalls[wait.Syscall]
	if !waits || function == nil {
		return nil
	}
	descriptor := unix.AT_FDCWD
	if function.Args.Handle > 0 {
		descriptor = int(int32(wait.Args[function.Args.Handle-1]))
	}
	var file string
	if function.Args.Name > 0 {
		file = process.String(wait.Args[function.Args.Name-1])
	}
	if folder := process.Descriptor(descriptor); !filepath.IsAbs(file) && function.Args.Handle+function.Args.Name > 0 {
		file = filepath.Join(folder, file)
	}
	if function.Args.Handle+function.Args.Name > 0 && (!filepath.IsAbs(file) || names.IsRuntimeFile(file)) {
		return nil
	}
	return []foundCall{{Call: stacks.Call{Function: function, Frame: wait.SP, Return: wait.PC ^ wait.Args[0]},
		file: file}}
}

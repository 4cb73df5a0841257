package job

import (
	"os"
	"os/signal"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// relayed are the signals with which people and schedulers end, warn or checkpoint a job.
var relayed = func() []os.Signal {
	signals := []os.Signal{
		unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGABRT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2,
		unix.SIGALRM, unix.SIGXCPU, unix.SIGVTALRM, unix.SIGPWR,
	}
	// The Go runtime cannot catch the real-time signals before this one.
	const firstRealTime = unix.Signal(35)
	for number := firstRealTime; number < rollCall; number++ {
		signals = append(signals, number)
	}
	return slices.Clip(signals)
}()

// A relay passes on the signals that were sent to iotrace alone. Those sent to
// its process group, as by Ctrl-C, have reached the job already, and a second
// one would make mpirun abort. Go cannot tell the two apart, so it asks a witness.
type relay struct {
	caught chan os.Signal
	*witness
}

func newRelay() *relay { return &relay{make(chan os.Signal, len(relayed)), startWitness()} }

func (r *relay) catch() {
	signal.Notify(r.caught, slices.DeleteFunc(slices.Clone(relayed), signal.Ignored)...)
	if !signal.Ignored(unix.SIGPIPE) {
		// A reader of the report that has gone must not change the exit status.
		signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)
	}
}

func (r *relay) passTo(job *os.Process) {
	// A scheduler signals the processes of a cgroup one after another.
	const spread = 50 * time.Millisecond
	witnessed := map[os.Signal]int{}
	for number := range r.caught {
		time.Sleep(spread)
		for _, seen := range r.question() {
			witnessed[seen]++
		}
		if group, _ := unix.Getpgid(job.Pid); witnessed[number] == 0 || group != unix.Getpgrp() {
			_ = job.Signal(number) // The job may have ended.
		}
		// Signals can merge, so what the witness saw beyond those that wait here is forgotten.
		if witnessed[number] = max(witnessed[number]-1, 0); len(r.caught) == 0 {
			clear(witnessed)
		}
	}
}

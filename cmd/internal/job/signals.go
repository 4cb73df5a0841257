package job

import (
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// witnessRole lacks iotrace's name, so that a signal aimed at that name does not look like a group's.
const witnessRole = "signal-witness"

var relayed = []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGXCPU}

// A relay passes on the signals that were sent to iotrace alone. Those sent to
// its process group, as by Ctrl-C, have reached the job already, and a second
// one would make mpirun abort. Go cannot tell the two apart, so a witness
// process in the group reports the signals that it gets.
type relay struct {
	caught    chan os.Signal
	witness   *exec.Cmd
	witnessed chan unix.Signal
}

func init() {
	if len(os.Args) != 1 || os.Args[0] != witnessRole {
		return
	}
	caught := make(chan os.Signal, len(relayed))
	signal.Notify(caught, relayed...)
	go func() {
		_, _ = os.Stdin.Read(make([]byte, 1)) // It returns when iotrace has ended.
		os.Exit(0)
	}()
	for number := range caught {
		_, _ = os.Stdout.Write([]byte{byte(number.(unix.Signal))})
	}
}

// newRelay does without a witness if none can be started, and then passes on every signal.
func newRelay() *relay {
	r := &relay{caught: make(chan os.Signal, len(relayed)), witnessed: make(chan unix.Signal, 4*len(relayed))}
	witness := &exec.Cmd{Path: "/proc/self/exe", Args: []string{witnessRole}, Dir: "/", Env: []string{"GOMAXPROCS=1"}}
	_, inputErr := witness.StdinPipe()
	reports, outputErr := witness.StdoutPipe()
	if inputErr != nil || outputErr != nil || witness.Start() != nil {
		return r
	}
	r.witness = witness
	go func() {
		for number := make([]byte, 1); ; {
			if _, err := reports.Read(number); err != nil {
				return
			}
			r.witnessed <- unix.Signal(number[0])
		}
	}()
	return r
}

func (r *relay) catch() {
	signal.Notify(r.caught, slices.DeleteFunc(slices.Clone(relayed), signal.Ignored)...)
	if !signal.Ignored(unix.SIGPIPE) {
		// A reader of the report that has gone must not change the exit status.
		signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)
	}
}

func (r *relay) passTo(job *os.Process) {
	const patience = 100 * time.Millisecond
	lastWitnessed := map[os.Signal]time.Time{}
	for {
		select {
		case number := <-r.witnessed:
			lastWitnessed[number] = time.Now()
		case number := <-r.caught:
			for timeout := time.After(patience); timeout != nil && time.Since(lastWitnessed[number]) > patience; {
				select {
				case other := <-r.witnessed:
					lastWitnessed[other] = time.Now()
				case <-timeout:
					timeout = nil
				}
			}
			if group, _ := unix.Getpgid(job.Pid); time.Since(lastWitnessed[number]) > patience || group != unix.Getpgrp() {
				_ = job.Signal(number) // The job may have ended.
			}
		}
	}
}

func (r *relay) close() {
	if r.witness != nil {
		_ = r.witness.Process.Kill()
		_ = r.witness.Wait()
	}
}

package job

import (
	"os"
	"os/exec"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"

	"iotrace/internal/linux"
)

const (
	// WitnessRole lacks iotrace's name, so that a signal aimed at that name does not look like a group's.
	WitnessRole = "signal-witness"
	// endOfReport has the highest number, so it is delivered after all other pending signals.
	endOfReport = unix.Signal(64)
)

// A witness is a process in iotrace's group that reports the signals that it gets.
type witness struct {
	process *exec.Cmd
	reports chan unix.Signal
	ready   bool
}

// RunWitness is the main function of a witness. It ends when iotrace does.
func RunWitness() {
	caught := make(chan os.Signal, 4*len(relayed))
	signal.Notify(caught, append(relayed, endOfReport)...)
	caught <- endOfReport
	go func() {
		_, _ = os.Stdin.Read(make([]byte, 1)) // It returns when iotrace has ended.
		os.Exit(0)
	}()
	for number := range caught {
		_, _ = os.Stdout.Write([]byte{byte(number.(unix.Signal))})
	}
}

// startWitness gives one that has seen nothing if no process can be started.
func startWitness() *witness {
	w := &witness{reports: make(chan unix.Signal, 4*len(relayed))}
	process := linux.Helper(WitnessRole)
	_, inputErr := process.StdinPipe()
	output, outputErr := process.StdoutPipe()
	if inputErr != nil || outputErr != nil || process.Start() != nil {
		return w
	}
	w.process = process
	go func() {
		defer close(w.reports)
		for number := make([]byte, 1); ; {
			if _, err := output.Read(number); err != nil {
				return
			}
			w.reports <- unix.Signal(number[0])
		}
	}()
	return w
}

// question returns the signals that the witness got since it was last asked, however late it is scheduled.
func (w *witness) question() []unix.Signal {
	if w.process == nil {
		return nil
	}
	var early []unix.Signal
	if !w.ready {
		early, w.ready = w.listen(), true
	}
	_ = w.process.Process.Signal(endOfReport) // A dead witness reports nothing.
	return append(early, w.listen()...)
}

func (w *witness) listen() (signals []unix.Signal) {
	const limit = 2 * time.Second
	for timeout := time.After(limit); ; {
		select {
		case number, alive := <-w.reports:
			if !alive || number == endOfReport {
				return signals
			}
			signals = append(signals, number)
		case <-timeout:
			return signals
		}
	}
}

func (w *witness) close() {
	if w.process != nil {
		_ = w.process.Process.Kill()
		_ = w.process.Wait()
	}
}

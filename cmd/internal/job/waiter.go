package job

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"syscall"
)

// WaiterRole names what iotrace becomes when it has left its memory to the job.
const WaiterRole = "iotrace-waiter"

// PID is that of a command that has started.
func (j *Job) PID() int { return j.process.Pid }

// BecomeWaiter frees all of this process's memory by replacing its program, and so stays the command's parent. The
// message is printed at once, and the folder, if one is named, is removed when the command has ended.
func (j *Job) BecomeWaiter(message, folder string) {
	// The lock leaves the status of a command that ends now with the kernel, where the waiter finds it.
	j.reaping.Lock()
	if j.status == nil {
		keepIgnoredSignals()
		err := syscall.Exec("/proc/self/exe", []string{WaiterRole, strconv.Itoa(j.process.Pid), message, folder},
			[]string{"GOMAXPROCS=1"})
		fmt.Fprintf(os.Stderr, "%s\niotrace: its memory could not be freed: %v\n", message, err)
		j.reaping.Unlock()
		return
	}
	fmt.Fprintln(os.Stderr, message)
	_ = os.RemoveAll(folder) // It is only temporary.
	os.Exit(*j.status)
}

// RunWaiter is the main function of a waiter. It passes signals on, and returns the command's exit status.
func RunWaiter(args []string) (int, error) {
	if len(args) != 3 {
		return 0, errors.New("this name is for iotrace's own use; run iotrace -- COMMAND")
	}
	pid, err := strconv.Atoi(args[0])
	if err != nil {
		return 0, err
	}
	j := &Job{signals: &relay{caught: make(chan os.Signal, len(relayed))}}
	j.signals.catch()
	j.signals.witness = startWitness()
	defer j.Close()
	j.process, _ = os.FindProcess(pid) // It cannot fail on Linux.
	go j.signals.passTo(j.process)
	fmt.Fprintln(os.Stderr, args[1])
	defer os.RemoveAll(args[2])
	return j.Wait()
}

package doctor

import (
	"errors"
	"fmt"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"

	"iotrace/aggregate/profile"
)

type tracer interface {
	FollowChildren(pid int) error
	Finish() *profile.Part
	Close() error
}

var counted = fmt.Sprintf("counted %d of %[1]d calls", specimenCalls)

// trial traces the specimen as it would a job, and returns the attach method. No one has seen the
// specimen's file before, so its process must be held and probed, as at a late dlopen.
func trial(start func() (tracer, error)) (method string, err error) {
	descriptor, err := unix.MemfdCreate("iotrace-doctor", unix.MFD_CLOEXEC)
	if err != nil {
		return "", fmt.Errorf("make the test program: %w", err)
	}
	program := os.NewFile(uintptr(descriptor), "the test program")
	defer program.Close()
	if _, err := program.Write(specimen()); err != nil {
		return "", err
	}
	output, err := os.CreateTemp("", "iotrace-doctor-")
	if err != nil {
		return "", fmt.Errorf("%w; set TMPDIR to a writable folder", err)
	}
	defer os.Remove(output.Name())
	defer output.Close()

	t, err := start()
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, t.Close()) }()
	if err := t.FollowChildren(os.Getpid()); err != nil {
		return "", err
	}
	run := exec.Command(fmt.Sprint("/proc/self/fd/", descriptor))
	run.Stdout = output
	if err := run.Run(); err != nil {
		return "", fmt.Errorf("run the test program: %w", err)
	}
	part := t.Finish()
	return part.Method, checkCounts(part)
}

func checkCounts(part *profile.Part) error {
	var calls, written int64
	for _, process := range part.Processes {
		for _, row := range process.Rows {
			// A call whose return was missed counts as an error.
			switch path := part.Paths[row.Path]; part.Functions[path.Function].Name {
			case specimenFunction:
				calls += row.Calls - row.Errors
			case "write":
				if path.Parent >= 0 {
					written += row.Bytes
				}
			}
		}
	}
	if calls == specimenCalls && written == specimenCalls*specimenBytes {
		return nil
	}
	fault := fmt.Errorf("counted %d of %d calls, and %d of %d bytes inside them", calls, specimenCalls, written, specimenCalls*specimenBytes)
	for _, warning := range part.Warnings {
		fault = fmt.Errorf("%w\n%s", fault, warning.Text)
	}
	return fault
}

package doctor

import (
	"errors"
	"fmt"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"

	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/job"
	"iotrace/loader"
)

type tracer interface {
	FollowChildren(pid int) error
	Finish() *profile.Part
	Close() error
}

var counted = fmt.Sprintf("counted %d of %[1]d calls", testCalls)

// tryBPF traces the test program as it would a job, and returns the attach method. No one has seen the
// program's file before, so its process must be held and probed, as at a late dlopen.
func tryBPF(start func() (tracer, error)) (method string, started bool, err error) {
	descriptor, err := unix.MemfdCreate("iotrace-doctor", unix.MFD_CLOEXEC)
	if err != nil {
		return "", false, fmt.Errorf("make the test program: %w", err)
	}
	program := os.NewFile(uintptr(descriptor), "the test program")
	defer program.Close()
	if _, err := program.Write(testProgram()); err != nil {
		return "", false, err
	}
	output, err := os.CreateTemp("", "iotrace-doctor-")
	if err != nil {
		return "", false, fmt.Errorf("%w; set TMPDIR to a writable folder", err)
	}
	defer os.Remove(output.Name())
	defer output.Close()

	t, err := start()
	if err != nil {
		return "", false, err
	}
	defer func() { err = errors.Join(err, t.Close()) }()
	if err := t.FollowChildren(os.Getpid()); err != nil {
		return "", true, err
	}
	run := exec.Command(fmt.Sprint("/proc/self/fd/", descriptor))
	run.Stdout = output
	if err := run.Run(); err != nil {
		return "", true, fmt.Errorf("run the test program: %w", err)
	}
	part := t.Finish()
	return part.Method, true, checkCounts(part, testFunction)
}

// tryInProcess traces the system's shell, as that engine needs a program that is linked to a C library.
func tryInProcess() (err error) {
	folder, err := os.MkdirTemp("", "iotrace-doctor-")
	if err != nil {
		return fmt.Errorf("%w; set TMPDIR to a writable folder", err)
	}
	defer os.RemoveAll(folder)
	t, err := loader.New(loader.Options{Engine: loader.EngineInProcess, Layers: []string{profile.LayerPOSIX}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.Close()) }()
	if err := t.FollowChildren(os.Getpid()); err != nil {
		return err
	}
	script := fmt.Sprintf(`i=0; while [ $((i += 1)) -le %d ]; do echo %0*d; done >"$0/out"`, testCalls, testBytes-1, 0)
	shell := job.Program{Path: "/bin/sh", Args: []string{"sh", "-c", script, folder}, Env: []string{},
		Tracer: t.Address()}
	if err := shell.Run(); err != nil {
		return err
	}
	return checkCounts(t.Finish(), "write")
}

// checkCounts expects a function's calls, and the bytes that the write system call moved in them.
func checkCounts(part *profile.Part, function string) error {
	var calls, written int64
	for _, process := range part.Processes {
		for _, row := range process.Rows {
			path := part.Paths[row.Path]
			name := part.Functions[path.Function].Name
			if name == function {
				calls += row.Calls - row.Errors // A call whose return was missed counts as an error.
			}
			if name == "write" && (name == function || path.Parent != profile.NoPath) {
				written += row.Bytes
			}
		}
	}
	if calls == testCalls && written == testCalls*testBytes {
		return nil
	}
	fault := fmt.Errorf("counted %d of %d calls, and %d of %d bytes inside them", calls, testCalls, written,
		testCalls*testBytes)
	for _, warning := range part.Warnings {
		fault = fmt.Errorf("%w\n%s", fault, warning.Text)
	}
	return fault
}

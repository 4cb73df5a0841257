package doctor

import (
	"errors"
	"fmt"
	"os"

	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/job"
	"iotrace/internal/linux"
	"iotrace/loader"
)

var counted = fmt.Sprintf("counted %d of %[1]d calls", testCalls)

// tryBPF traces the test program, and returns the attach method. No one has seen the program's file before, so its
// process must be held and probed, as at a late dlopen.
func tryBPF(start func() (loader.Tracing, error)) (method string, started bool, err error) {
	program, err := linux.MemoryFile("iotrace-doctor")
	if err == nil {
		defer program.Close()
		_, err = program.Write(testProgram())
	}
	if err != nil {
		return "", false, fmt.Errorf("make the test program: %w", err)
	}
	return try(start, job.Program{Path: linux.PathOf(program), Args: []string{"iotrace-doctor"}}, testFunction)
}

// tryInProcess traces the system's shell, as that engine needs a program that is linked to a C library.
func tryInProcess() error {
	options := loader.Options{Engine: loader.EngineInProcess, Layers: []string{profile.LayerPOSIX}}
	script := fmt.Sprintf(`i=0; while [ $((i += 1)) -le %d ]; do echo %0*d; done`, testCalls, testBytes-1, 0)
	shell := job.Program{Path: "/bin/sh", Args: []string{"sh", "-c", script}, Env: []string{}}
	_, _, err := try(func() (loader.Tracing, error) { return loader.New(options) }, shell, "write")
	return err
}

// try traces a program that writes to its output as it would a job, and expects its calls of a function.
func try(
	start func() (loader.Tracing, error), program job.Program, function string,
) (method string, started bool, err error) {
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
	program.Tracer = t.Address()
	if err = t.FollowChildren(os.Getpid()); err == nil {
		err = program.Run(output)
	}
	if err != nil {
		return "", true, err
	}
	part := t.Finish()
	return part.Method, true, checkCounts(part, function)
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

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"iotrace/internal/testenv"
)

// A lab is a folder with the workloads, and what has been found so far.
type lab struct {
	quick         bool
	rounds, ranks int
	soakTime      time.Duration
	only          []string
	darshan, dir  string
	// pace reads the nanoseconds of a step from a job's output.
	pace func(output string) float64

	verdicts []string
	missed   bool
}

var (
	iotracePath = testenv.Path("build", "iotrace")
	floorPath   = testenv.Path("build", "tools", "floor")
)

// The workloads use copies of the libraries, so that they meet no other tracer's probes, and no other job meets ours.
const (
	hdf5Library = "libhdf5_openmpi.so"
	mpiLibrary  = "libmpi.so"
)

func (l *lab) open(parent string) (err error) {
	if os.Geteuid() != 0 {
		return errors.New("loading BPF programs needs root: run make bench")
	}
	if l.darshan != "" {
		if l.darshan, err = filepath.Abs(l.darshan); err != nil {
			return err
		}
		if info, err := os.Stat(l.darshan); err != nil || info.IsDir() {
			return fmt.Errorf("DARSHAN_LIB is %s, which is no file: name a libdarshan.so built for Debian's Open MPI",
				l.darshan)
		}
	}
	if parent, err = filepath.Abs(parent); err != nil {
		return err
	}
	var disk unix.Statfs_t
	if err := unix.Statfs(parent, &disk); err != nil || disk.Type == unix.TMPFS_MAGIC {
		return fmt.Errorf("%s is no folder on a disk: name one with -dir", parent)
	}
	if l.dir, err = os.MkdirTemp(parent, "bench-"); err != nil {
		return err
	}
	const copyLibraries = `for name; do cp "$(gcc -print-file-name="$name")" "$name" &&
		ln -s "$name" "$(objdump -p "$name" | awk '$1 == "SONAME" { print $2 }')" || exit; done`
	if _, err := l.output("sh", "-c", copyLibraries, "sh", hdf5Library, mpiLibrary); err != nil {
		return err
	}
	sources, _ := filepath.Glob(testenv.Path("testdata", "bench", "*.c")) // The pattern is well formed.
	for _, source := range append(sources, testenv.Path("testdata", "cases", "small_writes.c")) {
		if err := l.compile(source, strings.TrimSuffix(filepath.Base(source), ".c")); err != nil {
			return err
		}
	}
	return nil
}

func (l *lab) compile(source, program string, libraries ...string) error {
	_, err := l.output(slices.Concat([]string{
		"mpicc.openmpi", "-O2", "-Wall", "-Werror", "-I/usr/include/hdf5/openmpi", "-o", program, source,
		"-Wl,--no-as-needed,-rpath," + l.dir, "-lhdf5_openmpi",
	}, libraries)...)
	return err
}

func (l *lab) path(name string) string { return filepath.Join(l.dir, name) }

func (l *lab) command(words ...string) *exec.Cmd {
	command := exec.Command(words[0], words[1:]...)
	command.Dir, command.Stderr = l.dir, new(strings.Builder)
	return command
}

func (l *lab) output(words ...string) (string, error) {
	command := l.command(words...)
	output, err := command.Output()
	return string(output), explain(command, err)
}

func explain(command *exec.Cmd, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", command, err, command.Stderr)
	}
	return nil
}

func describeMachine(dir string) {
	var system unix.Utsname
	_ = unix.Uname(&system) // It cannot fail.
	model, load := "unknown CPU", &procfs.LoadAvg{}
	if proc, err := procfs.NewDefaultFS(); err == nil {
		if cpus, err := proc.CPUInfo(); err == nil && len(cpus) > 0 {
			model = cpus[0].ModelName
		}
		if now, err := proc.LoadAvg(); err == nil {
			load = now
		}
	}
	fmt.Printf("%d x %s, Linux %s, load %.1f, in %s\n", runtime.NumCPU(), model,
		unix.ByteSliceToString(system.Release[:]), load.Load1, dir)
	fmt.Println("Each figure is the median [least to most] of its rounds. Ratios and differences are taken within a " +
		"round.")
}

// A running command has printed its line "ready".
type running struct {
	*exec.Cmd
	input  io.Closer
	output *bufio.Reader
}

func (l *lab) start(words ...string) (*running, error) {
	command := l.command(words...)
	input, inputFault := command.StdinPipe()
	output, outputFault := command.StdoutPipe()
	if err := errors.Join(inputFault, outputFault, command.Start()); err != nil {
		return nil, err
	}
	r := &running{command, input, bufio.NewReader(output)}
	for {
		line, err := r.output.ReadString('\n')
		if err != nil {
			return nil, explain(command, errors.Join(errors.New("it ended early"), command.Wait()))
		}
		if line == "ready\n" {
			return r, nil
		}
	}
}

// hold runs a job to its end, and keeps the tracer alive until finish.
func (l *lab) hold(v variant, job ...string) (*running, error) {
	return l.start(v.wrap(slices.Concat([]string{"sh", "-c", `"$@" </dev/null && echo ready && exec cat`, "sh"},
		job))...)
}

// finish returns the rest of the output.
func (r *running) finish() (string, error) {
	closed := r.input.Close()
	rest, err := io.ReadAll(r.output)
	return string(rest), explain(r.Cmd, errors.Join(closed, err, r.Wait()))
}

package run

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/prometheus/procfs"

	"iotrace/cmd/internal/cluster"
	"iotrace/cmd/internal/cluster/node"
	"iotrace/cmd/internal/job"
	"iotrace/cmd/internal/terminal"
	"iotrace/internal/launchers"
)

// A rank is an iotrace that a launcher started. It has its node's leader trace the program.
type rank struct {
	orders
	// inPlace says that this process will become the program, and not stay as its parent.
	inPlace bool
	member  *node.Member
}

// newRank is for the form `mpirun iotrace -- ./app`.
func newRank(settings Settings, self launchers.Rank, command []string, user *job.User) (*rank, error) {
	if settings.Merge == "mpi" {
		return nil, errors.New(
			"--merge mpi needs iotrace before the launcher; put it there, or run iotrace-mpi merge afterwards")
	}
	if regexp.MustCompile(`^/(dev/(std(out|err)|fd/)|proc/self/)`).MatchString(settings.Output) {
		return nil, errors.New("the ranks of a job cannot share one rank's output; name a folder with -o")
	}
	r := &rank{orders: orders{Settings: settings, Rank: self, Command: command, User: user}}
	if settings.Output != "" && !filepath.IsAbs(settings.Output) {
		r.Folder, _ = os.Getwd() // Without one the name stays relative.
	}
	return r, nil
}

func (r *rank) prepare(j *job.Job) error { return r.join(&j.Program) }

// join fails only if tracing is required, or -o is mistaken. Otherwise the rank runs untraced.
func (r *rank) join(program *job.Program) error {
	text, _ := json.Marshal(r.orders) // These types always encode.
	leader := &exec.Cmd{Path: "/proc/self/exe", Args: []string{"iotrace", LeaderCommand}, Stdin: bytes.NewReader(text)}
	if path, err := os.Executable(); err == nil {
		leader.Path = path // It gives the process its name.
	}
	key, _ := json.Marshal([]any{r.Rank.Job, r.Folder, r.Settings})
	r.member = &node.Member{Key: string(key), Leader: leader, InPlace: r.inPlace}
	answer, err := r.member.Join(node.Hello{Command: program.Args, Env: program.Env, Rank: r.Rank.Rank})
	if err != nil {
		answer.Fault = err.Error()
		answer.Text = fmt.Sprintf("iotrace: rank %d runs untraced: %v\n", r.Rank.Rank, err)
	}
	if answer.IsRefusal {
		return errors.New(answer.Fault)
	}
	if answer.Fault != "" && r.RequireAll {
		return fmt.Errorf("rank %d cannot be traced, which --require-all forbids: %s", r.Rank.Rank, answer.Fault)
	}
	fmt.Fprint(os.Stderr, answer.Text)
	program.Tracer, program.MayRunUntraced = answer.Address, !r.RequireAll
	return nil
}

// await ends this process as the program ended, because launchers treat a signal and an exit status differently.
func (r *rank) await(j *job.Job) Exit {
	// A node has one of these processes for each rank.
	runtime.GOMAXPROCS(1)
	debug.FreeOSMemory()
	signal := j.AwaitSignal()
	exit, _ := wait(j)
	answer, _ := r.member.Leave(exit.Status) // The report tells of a leader that has gone.
	r.member = nil
	fmt.Fprint(os.Stderr, answer.Text)
	if signal != 0 {
		j.Close()
		job.DieOf(signal)
	}
	return exit
}

func (r *rank) close() {
	if r.member != nil {
		_, _ = r.member.Leave(ownFailure) // The program did not start, and the caller says why.
	}
}

func ownEnvironment() []string { return (*job.User)(nil).Environment() }

// Shim is the main function of the stand-in for a launcher that a script calls.
func Shim(args []string) error {
	if len(args) == 0 {
		return terminal.ErrOwnUse
	}
	return cluster.RunShim(args[0], args[1:], ownEnvironment())
}

// Wrapper is the main function of the iotrace that stands before each rank of a rewritten launch.
func Wrapper(args []string) error {
	if len(args) == 0 {
		return printUndo()
	}
	if len(args) < 3 {
		return terminal.ErrOwnUse
	}
	plan, err := cluster.Decode(args[1])
	if err != nil {
		return err
	}
	r := &rank{orders: orders{Plan: plan}}
	if json.Unmarshal(plan.Settings, &r.Settings) != nil {
		return terminal.ErrOwnUse
	}
	var program job.Program
	if program.Env, err = cluster.Unwrap(ownEnvironment(), args[2:]); err != nil {
		return err
	}
	r.Rank, _ = launchers.Self(program.Env)
	r.Rank.Job, r.inPlace = strings.TrimPrefix(args[0], launchers.JobMark), r.Rank.LauncherWaits
	program.Path, program.Args = r.Rank.Resolve(args[2:], program.Env)
	switch {
	case plan.IsTraced():
		return program.Exec()
	case r.inPlace:
		if err := r.join(&program); err != nil {
			return err
		}
		return program.Exec()
	}
	j, err := job.New([]string{program.Path}, nil)
	if err != nil {
		return err
	}
	j.Program = program
	return watch(j, r)
}

func printUndo() error {
	shell, err := procfs.NewProc(os.Getppid())
	if err != nil {
		return err
	}
	original, err := shell.Environ()
	if err != nil {
		return err
	}
	_, err = fmt.Print(cluster.Undo(original, ownEnvironment()))
	return err
}

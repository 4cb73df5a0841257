package tests

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cilium/ebpf"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

// pluginJob returns a command that loads so many unseen libraries, and what it must print.
func pluginJob(t *testing.T, w harness.Workspace, count int) (command []string, output string) {
	t.Helper()
	library := w.Read(harness.Serial.Compile(t, "safety/plugin.c", "-shared", "-fPIC"))
	command = []string{harness.Serial.Compile(t, "safety/plugins.c")}
	for i := range count {
		// Libraries that are not executable are not probed in advance.
		name := w.Path(fmt.Sprintf("plugin%d.so", i))
		harness.Check(t, os.WriteFile(name, library, 0o644))
		command = append(command, name)
	}
	return command, fmt.Sprintf("sum %d.\n", count*(count+3)/2)
}

var announcedPID = regexp.MustCompile(`pid (\d+)\.`)

// awaitPID returns the pid of safety/plugins.c, which then waits for input.
func awaitPID(t *testing.T, p *harness.Process) int {
	t.Helper()
	p.AwaitOutput("pid ")
	_, stderr := p.Output()
	return harness.Number[int](t, announcedPID.FindStringSubmatch(stderr)[1])
}

// stateOf gives a process's letter in ps, and Z for one that has gone.
func stateOf(pid int) byte {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if _, rest, found := strings.Cut(string(stat), ") "); err == nil && found {
		return rest[0]
	}
	return 'Z'
}

// awaitHold spins, as a hold is short. It returns false if the process ends first.
func awaitHold(pid int) bool {
	for {
		if state := stateOf(pid); state == 'T' || state == 'Z' {
			return state == 'T'
		}
	}
}

func TestKillingTheTracerNeverHarmsTheJob(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	testenv.RequireRoot(t)
	held := make(chan bool, 100)
	t.Run("seed", func(t *testing.T) {
		for seed := range uint64(cap(held)) {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				if killTracer(t, seed) {
					held <- true
				}
			})
		}
	})
	if t.Logf("%d kills met a held process", len(held)); len(held) == 0 {
		t.Error("no kill met a held process")
	}
	eventually(t, "the helpers to end", func() bool { return len(processesRunning(harness.Iotrace(t))) == 0 })
}

// killTracer kills in start-up, at any moment of the job, or in a hold, by turns.
func killTracer(t *testing.T, seed uint64) (wasHeld bool) {
	random, w := rand.New(rand.NewPCG(seed, 0)), harness.NewWorkspace(t)
	job, want := pluginJob(t, w, 60)
	wrappers := [][]string{nil, {"sh", "-c", `"$@"; exit`, "sh"}}
	if endsHoldsEarly() {
		// This one makes a process group of its own.
		wrappers = append(wrappers, []string{"timeout", "1000"})
	}
	wrapper := wrappers[int(seed/2)%len(wrappers)]
	tracer := w.Tracer("--quiet", "--", wrapper, job)
	tracer.WaitDelay = time.Minute
	input := inputOf(t, tracer)
	tracer.Start()

	pid, objects := 0, map[string]bool{}
	if seed%10 == 0 {
		time.Sleep(time.Duration(random.IntN(300)) * time.Millisecond)
	} else {
		pid = awaitPID(t, tracer)
		objects = bpfObjectsOf(tracer.Process.Pid)
		harness.Check(t, input.Close())
		time.Sleep(time.Duration(random.IntN(20000)) * time.Microsecond)
		wasHeld = seed%2 == 1 && awaitHold(pid)
		t.Cleanup(func() {
			if stateOf(pid) == 'T' {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		})
	}
	harness.Check(t, tracer.Process.Kill())
	_ = input.Close()

	result := tracer.Wait()
	if started := result.Stderr != ""; started && result.Stdout != want {
		t.Errorf("the job printed %q and %q, want %q", result.Stdout, result.Stderr, want)
	}
	if pid != 0 && len(objects) == 0 {
		t.Error("the tracer had no BPF objects to look for")
	}
	for object := range objects {
		eventually(t, object+" to be freed", func() bool { return !bpfObjectExists(object) })
	}
	return wasHeld
}

var bpfObjectID = regexp.MustCompile(`(?m)^(map|prog)_id:\s+\d+`)

// bpfObjectsOf names maps and programs. A probe that stayed would keep its program.
func bpfObjectsOf(pid int) map[string]bool {
	objects := map[string]bool{}
	names, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", pid))
	for _, name := range names {
		text, _ := os.ReadFile(name)
		for _, object := range bpfObjectID.FindAllString(string(text), -1) {
			objects[object] = true
		}
	}
	return objects
}

func bpfObjectExists(object string) bool {
	var kind string
	var id uint32
	_, _ = fmt.Sscan(object, &kind, &id)
	if kind == "map_id:" {
		next, err := ebpf.MapGetNextID(ebpf.MapID(id - 1))
		return err == nil && uint32(next) == id
	}
	next, err := ebpf.ProgramGetNextID(ebpf.ProgramID(id - 1))
	return err == nil && uint32(next) == id
}

func processesRunning(program string) (links []string) {
	all, _ := filepath.Glob("/proc/[0-9]*/exe")
	for _, link := range all {
		if target, _ := os.Readlink(link); target == program {
			links = append(links, link)
		}
	}
	return links
}

func TestWithoutItsGuardianTheTracerHoldsNothing(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	w := harness.NewWorkspace(t)
	job, want := pluginJob(t, w, 5)
	tracer := w.Tracer("--", job)
	input := inputOf(t, tracer)
	awaitPID(t, tracer.Start())
	guardian := harness.Number[int](t,
		w.Run("pgrep", "--parent", tracer.Process.Pid, "--full", "^hold-guardian").Stdout)
	harness.Check(t, syscall.Kill(guardian, syscall.SIGKILL))
	eventually(t, "the guardian to be reaped", func() bool { return syscall.Kill(guardian, 0) != nil })
	held := heldMap(t, tracer.Process.Pid)
	eventually(t, "holding to be forbidden", func() bool { return held.Lookup(int32(0), new(uint8)) != nil })
	harness.Check(t, tracer.Process.Signal(syscall.SIGSTOP))
	harness.Check(t, input.Close())
	tracer.AwaitOutput(want)
	harness.Check(t, tracer.Process.Signal(syscall.SIGCONT))
	tracer.Succeed()
	expectPluginCalls(t, w.Report(harness.ProfileName), 5)
}

// The tracer is stopped first, so that it is killed during the hold however busy the machine is.
func TestKillingTheTracerAndItsGuardianEndsAHold(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	w := harness.NewWorkspace(t)
	job, want := pluginJob(t, w, 200)
	tracer := w.Tracer("--", job)
	// As in a batch job, the kernel will not hang up on the job for being a stopped orphan.
	tracer.WaitDelay, tracer.SysProcAttr = time.Minute, &syscall.SysProcAttr{Setsid: true}
	input := inputOf(t, tracer)
	pid, own := awaitPID(t, tracer.Start()), tracer.Process.Pid
	guardian := harness.Number[int](t, w.Run("pgrep", "--parent", own, "--full", "^hold-guardian").Stdout)
	harness.Check(t, syscall.Kill(guardian, syscall.SIGSTOP))
	t.Cleanup(func() {
		for _, process := range []int{guardian, pid} {
			if stateOf(process) == 'T' {
				_ = syscall.Kill(process, syscall.SIGKILL)
			}
		}
	})
	for caught := false; !caught; {
		harness.Check(t, syscall.Kill(own, syscall.SIGCONT))
		_ = input.Close()
		if !awaitHold(pid) {
			t.Fatal("no hold was met")
		}
		harness.Check(t, syscall.Kill(own, syscall.SIGSTOP))
		eventually(t, "the tracer to stop", func() bool { return isWhollyStopped(own) })
		caught = stateOf(pid) == 'T' && signallingSockets(own) >= 2
	}
	harness.Check(t, errors.Join(syscall.Kill(guardian, syscall.SIGKILL), tracer.Process.Kill()))
	harness.Equal(t, "output", tracer.Wait().Stdout, want)
}

func isWhollyStopped(pid int) bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid))
	return !slices.ContainsFunc(threads, func(thread string) bool {
		tid, _ := strconv.Atoi(filepath.Base(thread))
		return stateOf(tid) != 'T'
	})
}

// signallingSockets counts the descriptors with O_ASYNC, which show that a tracer has learnt of a hold.
func signallingSockets(pid int) (count int) {
	names, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", pid))
	for _, name := range names {
		if text, _ := os.ReadFile(name); strings.Contains(string(text), "flags:\t02020002\n") {
			count++
		}
	}
	return count
}

func TestAnMPIJobOutlivesItsTracer(t *testing.T) {
	harness.Each(t, bothMPIs, func(t *testing.T, stack harness.Stack) {
		t.Parallel()
		w := harness.NewWorkspace(t)
		tracer := w.Tracer("--snapshot-every", "50ms", "--", "sh", "-c", `"$@"; echo status $?`, "sh",
			stack.Launch(t, 2, stack.Compile(t, "programs/late.c"), "go"))
		tracer.WaitDelay = time.Minute
		tracer.Start()
		// ompio lets rank 0 write alone, and so makes it wait only at the close.
		eventually(t, "rank 0 to wait",
			func() bool { return isStuckIn(t, w, "MPI_File_write_at_all", "MPI_File_close") })
		harness.Check(t, tracer.Process.Kill())
		eventually(t, "the tracer to die", func() bool { return stateOf(tracer.Process.Pid) == 'Z' })
		w.Write("go", nil)
		harness.Equal(t, "output", tracer.Wait().Stdout, "status 0\n")
		harness.Equal(t, "size", len(w.Read("late.dat")), 8192)
	})
}

// The test stands in for the guardian, whose SIGCONT can come between a hold's entry and its SIGSTOP.
func TestAHoldThatIsEndedAsItBeginsStopsNobody(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	w := harness.NewWorkspace(t)
	job, want := pluginJob(t, w, 200)
	tracer := w.Tracer("--", job)
	input := inputOf(t, tracer)
	pid := awaitPID(t, tracer.Start())
	held := heldMap(t, tracer.Process.Pid)
	harness.Check(t, input.Close())
	ended := 0
	for last := time.Now(); stateOf(pid) != 'Z'; {
		for range 1000 {
			if held.Delete(int32(pid)) == nil {
				_ = syscall.Kill(pid, syscall.SIGCONT)
				ended, last = ended+1, time.Now()
			}
		}
		if time.Since(last) > 20*time.Second && stateOf(pid) == 'T' {
			_ = syscall.Kill(pid, syscall.SIGKILL)
			t.Fatalf("the job stayed stopped after %d holds", ended)
		}
	}
	harness.Equal(t, "output", tracer.Succeed().Stdout, want)
	if ended == 0 {
		t.Error("no hold was met")
	}
	expectPluginCalls(t, w.Report(harness.ProfileName), 200)
}

// heldMap returns a tracer's table of the processes that it has paused.
func heldMap(t *testing.T, pid int) *ebpf.Map {
	const name = "held"
	t.Helper()
	for object := range bpfObjectsOf(pid) {
		var id ebpf.MapID
		if _, err := fmt.Sscanf(object, "map_id:\t%d", &id); err != nil {
			continue
		}
		table, err := ebpf.NewMapFromID(id)
		harness.Check(t, err)
		t.Cleanup(func() { table.Close() })
		if info, err := table.Info(); err == nil && info.Name == name {
			return table
		}
	}
	t.Fatalf("process %d has no map %q", pid, name)
	return nil
}

package prober

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"iotrace/aggregate/profile"
	"iotrace/internal/testenv"
	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/records"
	"iotrace/loader/internal/uprobe/attach"
	"iotrace/symbols/catalog"
)

// A fakeKernel hands out pipes as links, and so sees which of them have been closed.
type fakeKernel struct {
	t       *testing.T
	links   []fakeLink
	probes  []records.Probe
	seen    map[uint64]bool
	hasHeld bool
	refusal error
}

type fakeLink struct {
	pid     int
	sites   []attach.Site
	readEnd int
}

func (k *fakeKernel) Attach(_ *os.File, pid int, sites []attach.Site) (attach.Links, error) {
	var ends [2]int
	if err := cmp.Or(k.refusal, unix.Pipe2(ends[:], unix.O_CLOEXEC|unix.O_NONBLOCK)); err != nil {
		return nil, err
	}
	k.links = append(k.links, fakeLink{pid, sites, ends[0]})
	return attach.Links{ends[1]}, nil
}

func (k *fakeKernel) ProbeNumber(probe records.Probe) (uint32, error) {
	k.probes = append(k.probes, probe)
	return uint32(len(k.probes) - 1), nil
}

func (k *fakeKernel) MarkSeen(file records.FileIdentity)      { k.seen[file.Inode] = true }
func (k *fakeKernel) ForgetFile(inode uint64)                 { delete(k.seen, inode) }
func (k *fakeKernel) HasWaited(records.MappingNote) bool      { return k.hasHeld }
func (k *fakeKernel) Set(string, any)                         {}
func (k *fakeKernel) MarkProbed(records.FileIdentity)         {}
func (k *fakeKernel) MarkLinked(int32)                        {}
func (k *fakeKernel) ForkIsProbed(int32)                      {}
func (k *fakeKernel) EachThread(func(*records.Account)) error { return nil }

// expect compares the functions whose entries are probed now, each with the pid that its link is bound to.
func (k *fakeKernel) expect(p *Prober, want ...string) {
	k.t.Helper()
	_ = p.closer.takeAll().Close()
	var got []string
	for _, link := range k.links {
		if _, err := unix.Read(link.readEnd, make([]byte, 1)); !errors.Is(err, unix.EAGAIN) {
			continue
		}
		for _, site := range link.sites {
			if number := k.probes[uint32(site.Cookie)].Site.Function; number != 0 {
				got = append(got, probed(p.functions[number].Name, int32(link.pid)))
			}
		}
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		k.t.Errorf("the probes are %q, want %q", got, want)
	}
}

func probed(function string, pid int32) string { return fmt.Sprint(function, "@", pid) }

// setUp returns a prober and a library that passes for HDF5.
func setUp(t *testing.T, settings Settings) (*Prober, *fakeKernel, string) {
	t.Helper()
	testenv.RequireTools(t, "gcc")
	library := filepath.Join(t.TempDir(), "plugin.so")
	if output, err := exec.Command("gcc", "-shared", "-fPIC", "-o", library,
		testenv.Path("testdata/safety/plugin.c")).CombinedOutput(); err != nil {
		t.Fatal(err, string(output))
	}
	tables, err := engine.NewTables(catalog.DefaultLayers(), nil)
	if err != nil {
		t.Fatal(err)
	}
	k := &fakeKernel{t: t, seen: map[uint64]bool{}, hasHeld: true}
	settings.Kernel, settings.Holds, settings.Tables, settings.AsUser = k, k, tables, func(work func()) { work() }
	p := New(settings)
	t.Cleanup(func() {
		links, leases := p.Stop()
		_, _ = links.Close(), leases.Close()
	})
	return p, k, library
}

// start runs a program that waits until the test ends.
func start(t *testing.T, command ...string) int32 {
	t.Helper()
	process := exec.CommandContext(t.Context(), command[0], command[1:]...)
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = process.Wait() })
	return int32(process.Process.Pid)
}

// sleeper returns a process that has been loaded in full.
func sleeper(t *testing.T) int32 {
	t.Helper()
	pid := start(t, "sleep", "600")
	for waits := ""; !strings.Contains(waits, "(sleep) S"); runtime.Gosched() {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if waits = string(stat); err != nil {
			t.Fatal(err)
		}
	}
	return pid
}

func mapFile(t *testing.T, p *Prober, pid int32, path string) {
	t.Helper()
	var stat syscall.Stat_t
	if err := syscall.Stat(path, &stat); err != nil {
		t.Fatal(err)
	}
	p.Serve(records.MappingNote{Pid: pid, Time: engine.Now(), File: kernelIdentity(&stat), Descriptor: 99},
		Cause{Name: path})
}

func expectWarnings(t *testing.T, p *Prober, want ...string) {
	t.Helper()
	says := func(got profile.Warning, want string) bool { return got.Incomplete && strings.Contains(got.Text, want) }
	if got := p.Status().Warnings; !slices.EqualFunc(got, want, says) {
		t.Errorf("the warnings are %v, want %q", got, want)
	}
}

func TestIsolatedProbesFollowTheirProcess(t *testing.T) {
	p, k, library := setUp(t, Settings{Isolate: true})
	parent, child := sleeper(t), sleeper(t)
	mapFile(t, p, parent, library)
	mapFile(t, p, parent, library)
	k.expect(p, probed("H5Fflush", parent))
	p.Serve(records.MappingNote{Pid: child, Descriptor: records.MappingFork}, Cause{Parent: parent})
	k.expect(p, probed("H5Fflush", parent), probed("H5Fflush", child))
	p.Exited(parent)
	k.expect(p, probed("H5Fflush", child))
	if expectWarnings(t, p); len(k.seen) > 0 || p.OtherUsers() != 1 {
		t.Errorf("files are marked as seen (%v), or %d other users are counted", k.seen, p.OtherUsers())
	}
}

func TestNodeWideProbesAreSetOnce(t *testing.T) {
	p, k, library := setUp(t, Settings{})
	first := sleeper(t)
	mapFile(t, p, first, library)
	// These probes were there before the second process came, so it need not have waited.
	k.hasHeld = false
	mapFile(t, p, sleeper(t), library)
	p.Exited(first)
	k.expect(p, probed("H5Fflush", everyone))
	if expectWarnings(t, p); len(k.seen) != 1 {
		t.Errorf("the files that are marked as seen are %v", k.seen)
	}
}

func TestShedGroupsComeBack(t *testing.T) {
	p, k, library := setUp(t, Settings{Isolate: true, Sheds: true})
	early, late := sleeper(t), sleeper(t)
	mapFile(t, p, early, library)
	p.Shed(map[string]bool{"H5Fflush": true})
	mapFile(t, p, late, library)
	k.expect(p)
	p.Shed(nil)
	k.expect(p, probed("H5Fflush", early), probed("H5Fflush", late))
}

func TestAnOverwrittenFileLosesItsProbes(t *testing.T) {
	p, k, library := setUp(t, Settings{Isolate: true})
	pid := sleeper(t)
	mapFile(t, p, pid, library)
	if err := os.WriteFile(library, []byte("no longer a library"), 0o600); err != nil {
		t.Fatal(err)
	}
	p.Serve(records.MappingNote{Pid: pid, Descriptor: records.MappingOverwritten}, Cause{})
	mapFile(t, p, pid, library)
	k.expect(p)
}

func TestWhatIsMissedIsReported(t *testing.T) {
	for want, miss := range map[string]func(p *Prober, k *fakeKernel, library string){
		"The first calls in": func(p *Prober, k *fakeKernel, library string) {
			k.hasHeld = false
			mapFile(t, p, sleeper(t), library)
		},
		"could not be probed (operation not supported)": func(p *Prober, k *fakeKernel, library string) {
			k.refusal = unix.EOPNOTSUPP
			mapFile(t, p, sleeper(t), library)
		},
		"could not be read (no such file": func(p *Prober, _ *fakeKernel, library string) {
			p.Serve(records.MappingNote{Pid: sleeper(t), Descriptor: 99}, Cause{Name: library + ".gone"})
		},
		"in-process engine": func(p *Prober, _ *fakeKernel, _ string) {
			p.Serve(records.MappingNote{Pid: sleeper(t), Descriptor: 99}, Cause{Name: "/memfd:iotrace"})
		},
		"Library calls under busybox": func(p *Prober, k *fakeKernel, library string) {
			// Like valgrind, it is a static program.
			testenv.RequireTools(t, "busybox")
			mapFile(t, p, start(t, "busybox", "sleep", "600"), library)
			k.expect(p)
		},
	} {
		p, k, library := setUp(t, Settings{Isolate: true})
		miss(p, k, library)
		expectWarnings(t, p, want)
	}
}

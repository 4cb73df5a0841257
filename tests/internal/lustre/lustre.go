// Package lustre is a FUSE file system that looks like Lustre to a tracer, and is as slow as a test wants.
// Unless told otherwise it has no cache, so it sees each transfer, and counts the bytes of each target by itself.
package lustre

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"iotrace/internal/testenv"
)

// Options describe the file system.
type Options struct {
	// Layout gives that of each new file. If it is nil, no file has one.
	Layout func(name string) Layout
	// BlockSize is st_blksize. Lustre's is 4 MiB.
	BlockSize uint32
	// Latency is added to each operation.
	Latency time.Duration
	// Cached lets the kernel keep a file's pages until it is opened again, so that programs can run from here.
	Cached bool
}

// A FileSystem is mounted at Dir.
type FileSystem struct {
	Options
	Dir string

	mutex sync.Mutex
	files map[uint64]*file
	usage map[string]*Usage
}

// A server wraps the operations of a loopback file system.
type server struct {
	fuse.RawFileSystem
	*FileSystem
}

type file struct {
	layout  Layout
	written int64
	usage   *Usage
}

// Usage is what was done to all the files with one name.
type Usage struct {
	// Read and Written hold the bytes by target.
	Read, Written map[int64]int64
	// Asks counts the reads of lustre.lov.
	Asks int
}

// Mount serves an empty folder, which all users may write, until the test ends. A command must not start in it: the
// child would wait for this process before its exec, while this process waits for the child.
func Mount(t testing.TB, options Options) *FileSystem {
	t.Helper()
	testenv.RequireRoot(t)
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	store := t.TempDir()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	check(err)
	check(os.Chmod(store, 0o777))
	check(os.Chmod(filepath.Dir(dir), 0o755))
	root, err := fs.NewLoopbackRoot(store)
	check(err)
	cached := time.Hour
	settings := &fs.Options{EntryTimeout: &cached, AttrTimeout: &cached, MountOptions: fuse.MountOptions{
		Name: "lustre", AllowOther: true, DirectMountStrict: true, MaxWrite: 1 << 20, DisableReadDirPlus: true,
		DisabledCapabilities: fuse.CAP_PASSTHROUGH, DisableSplice: true, MaxReadAhead: os.Getpagesize(),
	}}
	if options.Layout == nil {
		settings.Name, options.Layout = "slow", func(string) Layout { return nil }
	}
	f := &FileSystem{Options: options, Dir: dir, files: map[uint64]*file{}, usage: map[string]*Usage{}}
	mounted, err := fuse.NewServer(server{fs.NewNodeFS(root, settings), f}, dir, &settings.MountOptions)
	check(err)
	go mounted.Serve()
	// Another test's mount namespace can keep a copy, so the server is not waited for.
	t.Cleanup(func() { check(unix.Unmount(dir, unix.MNT_DETACH)) })
	check(mounted.WaitMount())
	return f
}

// Path returns the absolute name of a file.
func (f *FileSystem) Path(name string) string { return filepath.Join(f.Dir, name) }

// Usage returns what has been done so far to the files with a name.
func (f *FileSystem) Usage(name string) Usage {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	u := f.usage[name]
	if u == nil {
		return Usage{}
	}
	return Usage{maps.Clone(u.Read), maps.Clone(u.Written), u.Asks}
}

// wait is exact to some microseconds, which the runtime's timers are not.
func (f *FileSystem) wait() {
	for left := unix.NsecToTimespec(int64(f.Latency)); f.Latency > 0 && unix.Nanosleep(&left, &left) != nil; {
		continue
	}
}

// isSettingProbes is true if a thread wants a page for that. Lustre's ll_readpage serves an uncached page only within a
// read or a page fault.
func isSettingProbes(thread uint32) bool {
	for {
		state, _ := os.ReadFile(fmt.Sprintf("/proc/%d/syscall", thread)) // A thread that has gone sets none.
		if word, _, _ := strings.Cut(strings.TrimSpace(string(state)), " "); word != "running" {
			number, err := strconv.Atoi(word)
			return err == nil && slices.Contains([]int{unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_IOCTL}, number)
		}
	}
}

// describe also keeps an inode's number from being used again, as Lustre does.
func (f *FileSystem) describe(node uint64, attributes *fuse.Attr) {
	attributes.Ino, attributes.Blksize = node, f.BlockSize
}

func (f *FileSystem) with(node uint64, use func(*file)) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if file := f.files[node]; file != nil {
		use(file)
	}
}

func (f server) Create(cancel <-chan struct{}, in *fuse.CreateIn, name string, out *fuse.CreateOut) fuse.Status {
	// Two ranks can both find the name missing, and must then get one inode.
	if in.Flags&unix.O_EXCL == 0 && f.Lookup(cancel, &in.InHeader, name, &out.EntryOut).Ok() {
		open := fuse.OpenIn{InHeader: in.InHeader, Flags: in.Flags}
		open.NodeId = out.NodeId
		return f.Open(cancel, &open, &out.OpenOut)
	}
	f.wait()
	status := f.RawFileSystem.Create(cancel, in, name, out)
	f.describe(out.NodeId, &out.Attr)
	out.OpenOut = fuse.OpenOut{Fh: out.Fh, OpenFlags: fuse.FOPEN_DIRECT_IO}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.usage[name] == nil {
		f.usage[name] = &Usage{Read: map[int64]int64{}, Written: map[int64]int64{}}
	}
	if status.Ok() && f.files[out.NodeId] == nil {
		f.files[out.NodeId] = &file{layout: f.Layout(name), usage: f.usage[name]}
	}
	return status
}

func (f server) Open(cancel <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	f.wait()
	status := f.RawFileSystem.Open(cancel, in, out)
	if *out = (fuse.OpenOut{Fh: out.Fh}); !f.Cached {
		out.OpenFlags = fuse.FOPEN_DIRECT_IO
	}
	return status
}

func (f server) Lookup(cancel <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	f.wait()
	defer func() { f.describe(out.NodeId, &out.Attr) }()
	return f.RawFileSystem.Lookup(cancel, in, name, out)
}

func (f server) GetAttr(cancel <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	f.wait()
	defer f.describe(in.NodeId, &out.Attr)
	return f.RawFileSystem.GetAttr(cancel, in, out)
}

func (f server) SetAttr(cancel <-chan struct{}, in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	f.wait()
	defer f.describe(in.NodeId, &out.Attr)
	return f.RawFileSystem.SetAttr(cancel, in, out)
}

func (f server) Read(cancel <-chan struct{}, in *fuse.ReadIn, buffer []byte) (fuse.ReadResult, fuse.Status) {
	f.wait()
	if f.Cached && isSettingProbes(in.Pid) {
		return nil, fuse.Status(syscall.ENODATA)
	}
	result, status := f.RawFileSystem.Read(cancel, in, buffer)
	if !status.Ok() {
		return result, status
	}
	data, status := result.Bytes(buffer)
	f.with(in.NodeId, func(file *file) { file.layout.count(file.usage.Read, int64(in.Offset), int64(len(data))) })
	return fuse.ReadResultData(data), status
}

func (f server) Writev(cancel <-chan struct{}, in *fuse.WriteIn, data [][]byte) (uint32, fuse.Status) {
	f.wait()
	size, status := f.RawFileSystem.Writev(cancel, in, data)
	f.with(in.NodeId, func(file *file) {
		file.layout.count(file.usage.Written, int64(in.Offset), int64(size))
		file.written = max(file.written, int64(in.Offset)+int64(size))
	})
	return size, status
}

func (f server) Flush(<-chan struct{}, *fuse.FlushIn) fuse.Status {
	f.wait()
	return fuse.OK
}

// Fsync takes its time without the disk beneath, whose speed must not matter to a test.
func (f server) Fsync(<-chan struct{}, *fuse.FsyncIn) fuse.Status {
	f.wait()
	return fuse.OK
}

func (f server) Unlink(cancel <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	f.wait()
	return f.RawFileSystem.Unlink(cancel, in, name)
}

func (f server) GetXAttr(_ <-chan struct{}, in *fuse.InHeader, name string, to []byte) (uint32, fuse.Status) {
	var value []byte
	if name == "lustre.lov" {
		f.wait()
		f.with(in.NodeId, func(file *file) {
			if file.usage.Asks++; len(file.layout) > 0 {
				value = file.layout.encode(file.written)
			}
		})
	}
	switch {
	case value == nil:
		return 0, fuse.Status(syscall.ENODATA)
	case len(value) > len(to):
		return uint32(len(value)), fuse.ERANGE
	}
	return uint32(copy(to, value)), fuse.OK
}

package inprocess

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math/bits"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"iotrace/bpf/native"
	"iotrace/internal/launchers"
	"iotrace/internal/linux"
	"iotrace/loader/internal/container"
	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/records"
	"iotrace/loader/internal/sites"
	"iotrace/symbols"
	"iotrace/symbols/catalog"
)

// A plan says how to patch one file.
type plan struct {
	*symbols.Plan
	name    string
	library uint8
	code    []sites.Code
	// makesOwnSyscalls is nil until it has been asked. The engine's mutex guards it.
	makesOwnSyscalls *bool
}

// plans reads each file once, however many processes load it.
type plans struct {
	tables   *engine.Tables
	request  symbols.Request
	cache    *symbols.Cache
	scanning chan struct{}

	mutex  sync.Mutex
	byFile map[fileVersion]func() *plan
}

type fileVersion struct {
	device, inode uint64
	size          int64
	changed       unix.Timespec
}

// openCache keeps nothing in another user's home, where sudo can leave root: that user could choose root's patches.
func openCache(options engine.Options) *symbols.Cache {
	var home, program unix.Stat_t
	folder, err := os.UserCacheDir()
	err = cmp.Or(err, unix.Stat("/proc/self/exe", &program))
	if err != nil || unix.Stat(folder, &home) != nil && unix.Stat(filepath.Dir(folder), &home) != nil ||
		int(home.Uid) != os.Geteuid() {
		return symbols.OpenCache("", "")
	}
	return symbols.OpenCache(filepath.Join(folder, "iotrace", "plans"),
		fmt.Sprintf("%d %v %d %q %q", program.Size, program.Mtim, os.Getpagesize(), options.Layers, options.Regions))
}

func newPlans(options engine.Options, tables *engine.Tables, syscalls map[int]bool) *plans {
	request := tables.InlineRequest()
	request.Syscalls, request.Transfers = syscalls, map[int]bool{}
	for number, function := range tables.Syscalls() {
		if tables.Functions()[function].Flags&(catalog.FlagReads|catalog.FlagWrites) != 0 {
			request.Transfers[number] = true
		}
	}
	// Scans wait for the disk as well as for a processor.
	return &plans{
		tables: tables, request: request, cache: openCache(options),
		scanning: make(chan struct{}, 2*runtime.GOMAXPROCS(0)), byFile: map[fileVersion]func() *plan{},
	}
}

// of takes over a file, starts to read it if it is new, and returns what waits for its plan.
func (p *plans) of(original *os.File) func() *plan {
	name, _ := os.Readlink(linux.PathOf(original)) // Only warnings and sites need it.
	file, err := container.Readable(original)
	if file != original {
		_ = original.Close() // It was only read.
	}
	if err != nil {
		return func() *plan { return &plan{name: name, Plan: engine.Unreadable(err)} }
	}
	var stat unix.Stat_t
	_ = unix.Fstat(int(file.Fd()), &stat) // The scan reports such a file.
	version := fileVersion{stat.Dev, stat.Ino, stat.Size, stat.Ctim}
	if file != original {
		version = fileVersion{size: stat.Size, changed: stat.Mtim}
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.byFile[version] != nil {
		_ = file.Close() // It was not even read.
		return p.byFile[version]
	}
	p.byFile[version] = sync.OnceValue(func() *plan {
		defer file.Close()
		p.scanning <- struct{}{}
		defer func() { <-p.scanning }()
		scanned, err := p.cache.Scan(file, name, p.request)
		if err != nil {
			return &plan{name: name, Plan: engine.Unreadable(err)}
		}
		return &plan{Plan: scanned, name: name, library: p.tables.AddPlan(scanned), code: sites.CodeOf(file, name)}
	})
	go p.byFile[version]()
	return p.byFile[version]
}

// A loadedFile is a file as one process has it.
type loadedFile struct {
	plan        func() *plan
	bias, stubs uint64
}

// patch plans the files that a process has just loaded, and sends it their pages.
func (e *Engine) patch(c *conversation, request *native.Request) {
	var files []*loadedFile
	for range request.Count {
		var loaded native.LoadedFile
		file := c.hear(records.Encode(&loaded))
		name := c.hearText(loaded.NameSize)
		if file != nil {
			files = append(files, &loadedFile{plan: e.plans.of(file), bias: loaded.Bias})
		} else {
			files = append(files, &loadedFile{plan: func() *plan {
				return &plan{name: name, Plan: engine.Unreadable("it cannot be opened, or ulimit -n is too low")}
			}})
		}
		if c.err != nil {
			return
		}
	}
	var spaces []byte
	for _, file := range files {
		var space native.StubSpace
		if patches := file.plan().Patches; patches != nil {
			space = native.StubSpace{Size: patches.StubBytes(), Start: file.bias + patches.Start,
				End: file.bias + patches.End}
		}
		spaces = append(spaces, records.Encode(&space)...)
	}
	p := e.noteFiles(request.Process, files)
	if p == nil {
		return
	}
	c.tell(spaces, nil)
	files = slices.DeleteFunc(files, func(file *loadedFile) bool { return file.plan().Patches == nil })
	for _, file := range files {
		c.hear(records.Encode(&file.stubs))
	}
	for _, file := range files {
		if fault := e.sendPatch(c, p, file, request.Bias); fault != "" {
			e.mutex.Lock()
			e.warnings.Add("The calls in %s are missing, as "+fault+"."+useBPF, file.plan().name)
			e.mutex.Unlock()
		}
	}
}

// noteFiles passes on what the plans warn of, and returns the process.
func (e *Engine) noteFiles(key uint64, files []*loadedFile) *process {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	p := e.living[key]
	if p != nil {
		// The samples so far may lie in a file that was at the same address.
		e.readNotes(p)
	}
	for _, file := range files {
		for i := 0; p != nil && i < len(file.plan().code); i++ {
			e.notes = append(e.notes, file.plan().code[i].Note(key, p.pid, file.bias))
		}
		if p != nil && !slices.Contains(p.files, file.plan()) {
			p.files = append(slices.Clip(p.files), file.plan())
		}
		if file.plan().IsGo && launchers.IsContainerRuntime(filepath.Base(file.plan().name)) {
			e.warnings.Add("The calls in the containers of %s are missing. Put iotrace inside, as in "+
				"mpirun apptainer exec IMAGE iotrace -o DIR/ -- ./app, or use --engine bpf.", file.plan().name)
			continue
		}
		e.warnings.AddForFile(file.plan().name, file.plan().Warnings...)
		if p != nil && file.plan().Coroutines {
			p.onlyCounts, e.untimed = true, true
		}
	}
	return p
}

// linkSpaces spares the collector the patched pages of each of a script's thousands of programs.
var linkSpaces = sync.Pool{New: func() any { return new([]byte) }}

// sendPatch returns why the file was not patched, or "".
func (e *Engine) sendPatch(c *conversation, p *process, file *loadedFile, libraryBias uint64) string {
	if file.stubs == 0 {
		return "no memory is free near its code"
	}
	plan, unwindable := file.plan(), e.library.symbols["syscall_stubs"]
	e.mutex.Lock()
	used, onlyCounts := p.unwindableUsed, p.onlyCounts
	e.mutex.Unlock()
	layout := symbols.Layout{
		Bias: file.bias, Stubs: file.stubs,
		Unwindable: libraryBias + unwindable.Value + used, UnwindableBytes: unwindable.Size - used,
		OnCall:    libraryBias + e.library.symbols["call_handler"].Value,
		OnSyscall: libraryBias + e.library.symbols["syscall_handler"].Value,
		Cookies:   e.cookies(plan, onlyCounts), LoaderCookie: native.CookieLoader,
		CancellableCookie: native.CookieCancellable,
	}
	space, _ := linkSpaces.Get().(*[]byte)
	defer linkSpaces.Put(space)
	runs, err := plan.Patches.Link(layout, space)
	if err != nil {
		c.tell(records.Encode(&native.Patch{}), nil)
		return strings.ReplaceAll(err.Error(), "%", "%%")
	}
	head := records.Encode(new(e.tables.Library(plan.library)))
	patch := native.Patch{Runs: uint64(len(runs)), Library: uint64(plan.library)}
	for _, run := range runs {
		described := native.Run{Address: run.Address, Size: uint64(len(run.New)), OldHash: hashPages(run.Old)}
		head = append(head, records.Encode(&described)...)
		patch.Size += uint64(len(run.New))
		if run.Address == layout.Unwindable && run.Old == nil {
			e.mutex.Lock()
			p.unwindableUsed += uint64(len(run.New))
			e.mutex.Unlock()
		}
	}
	head = append(head, make([]byte, -len(head)&(os.Getpagesize()-1))...)
	patch.CodeAt, patch.Size = uint64(len(head)), patch.Size+uint64(len(head))
	pieces := net.Buffers{records.Encode(&patch), head}
	for _, run := range runs {
		pieces = append(pieces, run.New)
	}
	if c.err == nil {
		_, c.err = pieces.WriteTo(c.UnixConn)
	}
	return hearOutcome(c, runs, p.pid)
}

func hearOutcome(c *conversation, runs []symbols.Run, pid int) string {
	for {
		var outcome native.Outcome
		c.hear(records.Encode(&outcome))
		switch fault := unix.Errno(outcome.Error); {
		case c.err != nil, fault == 0 && outcome.ChangedRun-1 >= uint64(len(runs)):
			return ""
		case fault == unix.EBUSY:
			return "a debugger or another tool had already changed its code"
		case fault != 0:
			return "the process may not change its own code (" + fault.Error() + ")"
		}
		old := slices.Concat(runs[outcome.ChangedRun-1].Old...)
		found := make([]byte, len(old))
		c.hear(found)
		c.tell(records.Encode(new(differsByBreakpoints(old, found) && !isDebugged(pid))), nil)
	}
}

// differsByBreakpoints finds the traces of uprobes, unless a debugger is there. They are set in every process that maps
// the file, and this one runs as well without them.
func differsByBreakpoints(old, found []byte) bool {
	breakpoint := map[string][]byte{"amd64": {0xcc}, "arm64": {0xa0, 0x00, 0x20, 0xd4}}[runtime.GOARCH]
	for at := 0; at < len(old); at += len(breakpoint) {
		if !bytes.HasPrefix(found[at:], old[at:][:len(breakpoint)]) && !bytes.HasPrefix(found[at:], breakpoint) {
			return false
		}
	}
	return true
}

// cookies returns the first word of each probe's `struct stub`.
func (e *Engine) cookies(plan *plan, onlyCounts bool) []uint64 {
	cookies := make([]uint64, len(plan.Probes))
	for i := range plan.Probes {
		number := e.tables.Number(&plan.Probes[i])
		site := records.Site{Function: uint16(number), Library: plan.library, Kind: records.SiteEntry}
		if onlyCounts || e.tables.Functions()[number].Flags&catalog.FlagEntryOnly != 0 {
			site.Kind = records.SiteCount
		}
		cookies[i] = site.Cookie() | uint64(e.library.rows[number].Frequent)<<32
	}
	return cookies
}

// hashPages is hash_pages of the library, or 0 for no pages.
func hashPages(pages [][]byte) (hash uint64) {
	if len(pages) == 0 {
		return 0
	}
	for _, page := range pages {
		for ; len(page) > 0; page = page[unsafe.Sizeof(hash):] {
			hash = bits.RotateLeft64(hash, 1) + binary.NativeEndian.Uint64(page)*0x9e3779b97f4a7c15
		}
	}
	return hash | 1
}

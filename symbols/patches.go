package symbols

import (
	"errors"
	"maps"
	"os"
	"slices"

	"iotrace/symbols/internal/code"
	"iotrace/symbols/internal/elffile"
)

// Patches are the changes to a file's code that divert its traced calls to an engine inside the process.
type Patches struct {
	// Start and End bound the addresses at which the file was linked.
	Start, End uint64

	pageSize uint64
	list     []patch
	// pages holds the file's own bytes of each page that a patch touches.
	pages map[uint64][]byte
}

// A Run is whole pages of code to put at an address. Old is what must be there before, or nil for a stub's memory.
type Run struct {
	Address uint64
	Old     [][]byte
	New     []byte
}

func newPatches(file *elffile.File) *Patches {
	span := file.Span()
	return &Patches{Start: span.Start, End: span.End, pageSize: uint64(os.Getpagesize()), pages: map[uint64][]byte{}}
}

func (p *Patches) add(file *elffile.File, added patch) error {
	changed := added.Changed()
	if slices.ContainsFunc(p.list,
		func(other patch) bool { return changed.Start < other.End && other.Changed().Start < changed.End }) {
		return errors.New("it shares its first bytes with another traced call")
	}
	return p.keep(file, added)
}

// keep reads the pages that a patch touches.
func (p *Patches) keep(file *elffile.File, added patch) error {
	changed := added.Changed()
	for page := changed.Start &^ (p.pageSize - 1); page < changed.End; page += p.pageSize {
		if p.pages[page] == nil {
			content, err := file.CodePage(max(page, changed.Start), p.pageSize)
			if err != nil {
				return err
			}
			p.pages[page] = content
		}
	}
	p.list = append(p.list, added)
	return nil
}

// original returns the file's bytes where a patch has been kept.
func (p *Patches) original(extent elffile.Range) (content []byte) {
	for at := extent.Start; at < extent.End; at++ {
		content = append(content, p.pages[at&^(p.pageSize-1)][at%p.pageSize])
	}
	return content
}

func (p *Patches) wholePages(size int) uint64 {
	return (uint64(size) + p.pageSize - 1) &^ (p.pageSize - 1)
}

// StubBytes is the memory that a process must reserve near the file.
func (p *Patches) StubBytes() uint64 { return p.wholePages(len(p.list) * code.MostStubBytes) }

// A Layout says where things lie in one process.
type Layout struct {
	// Bias is how far the file is loaded from where it was linked, and Stubs is the memory reserved near it.
	Bias, Stubs uint64
	// Unwindable is memory for system call stubs that the engine's unwind tables describe.
	Unwindable, UnwindableBytes uint64
	// OnCall and OnSyscall are the engine's handlers.
	OnCall, OnSyscall uint64
	// Cookies has one for each of the plan's probes. The other two mark the dynamic loader's hook, and the calls of the
	// function that makes cancellable system calls.
	Cookies                         []uint64
	LoaderCookie, CancellableCookie uint64
}

// Link returns the pages to replace in a process. The stubs come first, as the other pages lead to them. They lie in
// space, which is enlarged as needed and can serve again once they have been sent.
func (p *Patches) Link(layout Layout, space *[]byte) ([]Run, error) {
	unwindableBytes := min(p.StubBytes(), layout.UnwindableBytes)
	*space = slices.Grow((*space)[:0], int(p.StubBytes()+unwindableBytes+uint64(len(p.pages))*p.pageSize))
	var used uint64
	take := func(size uint64) []byte {
		used += size
		return (*space)[used-size : used-size : used]
	}
	runs := []Run{
		{Address: layout.Stubs, New: take(p.StubBytes())}, {Address: layout.Unwindable, New: take(unwindableBytes)},
	}
	for _, page := range slices.Sorted(maps.Keys(p.pages)) {
		if p.pages[page-p.pageSize] == nil {
			runs = append(runs, Run{Address: layout.Bias + page})
		}
		runs[len(runs)-1].Old = append(runs[len(runs)-1].Old, p.pages[page])
	}
	near, unwindable, pages := &runs[0], &runs[1], runs[2:]
	for i := range pages {
		pages[i].New = take(uint64(len(pages[i].Old)) * p.pageSize)
		for _, page := range pages[i].Old {
			pages[i].New = append(pages[i].New, page...)
		}
	}
	for _, patch := range p.list {
		stubs := near
		if patch.probe == syscallHook && !patch.IsCall() && uint64(len(unwindable.New)) < layout.UnwindableBytes {
			stubs = unwindable
		}
		jump, err := patch.link(layout, stubs)
		if errors.Is(err, code.ErrOutOfReach) && stubs != near {
			jump, err = patch.link(layout, near)
		}
		if err != nil {
			return nil, err
		}
		at := layout.Bias + patch.Changed().Start
		run := pages[slices.IndexFunc(pages, func(run Run) bool { return at-run.Address < uint64(len(run.New)) })]
		copy(run.New[at-run.Address:], jump)
	}
	for _, stubs := range []*Run{near, unwindable} {
		stubs.New = append(stubs.New, make([]byte, p.wholePages(len(stubs.New))-uint64(len(stubs.New)))...)
	}
	return slices.DeleteFunc(runs, func(run Run) bool { return len(run.New) == 0 }), nil
}

// link adds the patch's stub to a run, and returns the jump to it.
func (p patch) link(layout Layout, stubs *Run) ([]byte, error) {
	stub := code.Stub{Bias: layout.Bias, Address: stubs.Address + uint64(len(stubs.New)), Handler: layout.OnCall}
	var made []byte
	var err error
	switch {
	case p.IsCall():
		made, err = p.CallStub(stub, layout.CancellableCookie)
	case p.probe == loaderHook:
		made, err = p.CallStub(stub, layout.LoaderCookie)
	case p.probe == syscallHook:
		stub.Handler = layout.OnSyscall
		made, err = p.SyscallStub(stub)
	default:
		made, err = p.CallStub(stub, layout.Cookies[p.probe])
	}
	if err != nil {
		return nil, err
	}
	jump, err := p.Jump(stub)
	if err == nil {
		stubs.New = append(stubs.New, made...)
	}
	return jump, err
}

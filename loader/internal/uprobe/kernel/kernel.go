// Package kernel loads one tracer's programs and maps, and reads them.
package kernel

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	programs "iotrace/bpf/kernel"
	"iotrace/loader/internal/records"
	"iotrace/loader/internal/uprobe/attach"
)

// A Kernel is one tracer's state in the kernel.
type Kernel struct {
	*attach.Attacher
	Notes, Events *Ring

	collection   *ebpf.Collection
	moreRowsSpec *ebpf.MapSpec
	moreRows     atomic.Pointer[ebpf.Map]

	// mutex guards the rest.
	mutex       sync.Mutex
	tracepoints map[string]link.Link
	majorFaults []int
	detaching   sync.WaitGroup
	// probes holds the place of each in the programs' table.
	probes map[records.Probe]uint32
}

// Load loads the programs and attaches the tracepoints. They ignore every process until one is adopted.
// guard gets the map of stopped processes early, so that a guardian can start while the programs load.
func Load(settings Settings, guard func(held *ebpf.Map) error) (_ *Kernel, err error) {
	types := btf.NewCache()
	go types.Kernel() //nolint:errcheck // Only a head start.
	spec, err := programs.Load()
	if err != nil {
		return nil, err
	}
	if err := settings.apply(spec); err != nil {
		return nil, err
	}
	preallocateIfNeeded(spec, &settings, types.Kernel)
	programs := neededPrograms(spec.Programs, &settings)
	spec.Programs = nil
	k := &Kernel{
		tracepoints: map[string]link.Link{}, probes: map[records.Probe]uint32{},
		moreRowsSpec: spec.Maps["more_rows"].InnerMap.Copy(),
	}
	// This one only shows the kernel what the real one will be like.
	spec.Maps["more_rows"].InnerMap.MaxEntries = 1
	if k.collection, err = ebpf.NewCollection(spec); err != nil {
		return nil, fmt.Errorf("create BPF maps: %w", err)
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, k.Close())
		}
	}()
	if err := guard(k.collection.Maps["held"]); err != nil {
		return nil, err
	}
	kernelTypes, err := types.Kernel()
	if err != nil {
		return nil, fmt.Errorf("read the kernel's BTF: %w; use a kernel built with CONFIG_DEBUG_INFO_BTF", err)
	}
	if err := k.loadPrograms(programs, types); err != nil {
		return nil, err
	}
	if k.Notes, err = newRing(k.collection.Maps["notes"]); err != nil {
		return nil, err
	}
	if k.Events, err = newRing(k.collection.Maps["events"]); err != nil {
		return nil, err
	}
	k.Attacher = &attach.Attacher{
		Method: settings.Method, Program: k.collection.Programs["probe_hit"],
		StubCookies: k.collection.Maps["stub_cookies"],
	}
	k.attachOptional(programs)
	k.watchActivity(kernelTypes)
	return k, k.WatchSyscalls()
}

func neededPrograms(all map[string]*ebpf.ProgramSpec, settings *Settings) (needed []*ebpf.ProgramSpec) {
	for _, program := range all {
		if watchesActivity(program.Name) && !settings.Tables.TracesQueues() {
			continue
		}
		if program.Type == ebpf.Kprobe {
			program.AttachType, program.KernelVersion = settings.Method.ProgramType(), attach.AnyKernelVersion
		}
		needed = append(needed, program)
	}
	slices.SortFunc(needed, func(a, b *ebpf.ProgramSpec) int { return len(b.Instructions) - len(a.Instructions) })
	return needed
}

// loadPrograms does so side by side, as verifying them is most of the start-up time.
func (k *Kernel) loadPrograms(specs []*ebpf.ProgramSpec, types *btf.Cache) error {
	loaded := make([]*ebpf.Program, len(specs))
	var group errgroup.Group
	// The longest come first, and must not share a processor.
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, spec := range specs {
		for at := range spec.Instructions {
			if instruction := &spec.Instructions[at]; instruction.IsLoadFromMap() {
				if err := instruction.AssociateMap(k.collection.Maps[instruction.Reference()]); err != nil {
					return errors.Join(err, group.Wait())
				}
			}
		}
		group.Go(func() error {
			// Only a collection takes the cache of the kernel's types.
			alone := &ebpf.CollectionSpec{Programs: map[string]*ebpf.ProgramSpec{spec.Name: spec}}
			collection, err := ebpf.NewCollectionWithOptions(alone, ebpf.CollectionOptions{Cache: types})
			if err == nil {
				loaded[i] = collection.Programs[spec.Name]
			} else if !isOptional(spec) && !watchesActivity(spec.Name) {
				return fmt.Errorf("load BPF program %s: %w; iotrace doctor says what this kernel lacks", spec.Name, err)
			}
			return nil
		})
	}
	err := group.Wait()
	for i, program := range loaded {
		if program != nil {
			k.collection.Programs[specs[i].Name] = program
		}
	}
	return err
}

// isOptional is true for the programs that only make holds harder to notice.
func isOptional(spec *ebpf.ProgramSpec) bool { return spec.Type == ebpf.Tracing }

// Close detaches the tracepoints and frees the rest.
func (k *Kernel) Close() error {
	var faults []error
	k.detach("")
	defer k.detaching.Wait()
	if k.Attacher != nil {
		faults = append(faults, k.Attacher.Close())
	}
	for _, event := range k.majorFaults {
		faults = append(faults, unix.Close(event))
	}
	faults = append(faults, k.Notes.close(), k.Events.close())
	k.collection.Close()
	faults = append(faults, k.moreRows.Load().Close())
	return errors.Join(faults...)
}

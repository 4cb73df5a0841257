package prober

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"iotrace/loader/internal/adopt/running"
	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/records"
	"iotrace/loader/internal/uprobe/attach"
	"iotrace/symbols"
)

// everyone is the pid of the links that serve all processes.
const everyone = 0

// A process holds the probes that are bound to one pid.
type process struct {
	pid int32
	// variant picks among the instructions that serve as a function's entry. At each trap the kernel passes over the
	// links of all other processes at that instruction, so they are spread out.
	variant int
	// since says when each file was probed.
	since   map[*file]uint64
	bundles []*bundle
	// debugged is true while a debugger controls the process, which then has no probes.
	debugged bool
}

// A bundle is the probes of one group in one file. A link's probes can only be detached together.
type bundle struct {
	file  *file
	group string
	sites []attach.Site
	// links is nil while the bundle is not attached.
	links attach.Links
}

func (p *Prober) process(pid int32) *process {
	if p.processes[pid] == nil {
		p.processes[pid] = &process{pid: pid, since: map[*file]uint64{}}
		if pid != everyone {
			p.processes[pid].variant = rand.Int()
		}
	}
	return p.processes[pid]
}

// use acts on a file that a traced process runs. It returns when the file's calls began to be seen, or 0 if never.
func (p *Prober) use(f *file, pid int32) (since uint64) {
	p.warnings.AddForFile(f.name, f.plan.Warnings...)
	if f.plan.LoaderIsLibc {
		p.Kernel.Set("loader_span", uint64(0))
	}
	if f.plan.Coroutines && !p.countsOnly {
		p.countsOnly = true
		p.Kernel.Set("counts_only", true)
	}
	if f.handle == nil || len(f.plan.Probes) == 0 {
		return 0
	}
	if !p.isPerProcess(f) {
		pid = everyone
	}
	user := p.process(pid)
	if _, known := user.since[f]; !known && (pid == everyone || p.inspect(user, f)) {
		p.add(user, f)
	}
	if user.debugged || !p.holdsCalls(f) {
		return 0
	}
	return user.since[f]
}

// inspect looks for the tools that breakpoints would disturb, and says whether the process can ever bear them.
func (p *Prober) inspect(user *process, f *file) bool {
	process, err := running.OpenPID(int(user.pid), p.AsUser)
	if err != nil {
		return true
	}
	defer process.Close()
	user.debugged = isDebugger(process.Debugger())
	handle, stat, err := process.OpenProgram()
	if err != nil {
		return true
	}
	// A program without a dynamic loader that maps another's code is there to read and translate it.
	program := p.read(handle, stat, process.Program())
	if !program.plan.IsStatic || program == f {
		return true
	}
	if p.holdsCalls(f) {
		p.warnings.Add("Library calls under %s are not traced, as it would take the probes for the program's own "+
			"code. Only system calls are counted there.", filepath.Base(program.name))
	}
	return false
}

// isDebugger is false for the users of ptrace that are known to set no breakpoints.
func isDebugger(name string) bool {
	return name != "" && !slices.Contains([]string{"strace", "py-spy", "eu-stack", "proot"}, name)
}

// checkDebugger removes a process's probes when a debugger has come, and sets them again when it has gone.
func (p *Prober) checkDebugger(pid int32) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if user := p.processes[pid]; user != nil {
		p.followDebugger(user)
	}
}

func (p *Prober) followDebugger(user *process) {
	if process, err := running.OpenPID(int(user.pid), p.AsUser); err == nil {
		user.debugged = isDebugger(process.Debugger())
		process.Close()
	}
	p.reconcile(user)
}

// add probes a file in a process.
func (p *Prober) add(user *process, f *file) {
	if _, known := user.since[f]; known || f.handle == nil {
		return
	}
	byGroup := map[string][]attach.Site{}
	for _, s := range p.sites(f, user.variant) {
		site, err := p.withCookie(f, s)
		if err != nil {
			p.warnings.AddForFile(f.name, unprobed(err))
			return
		}
		byGroup[s.group] = append(byGroup[s.group], site)
	}
	// The exits that several groups share are permanent, which sorts first.
	for _, group := range slices.Sorted(maps.Keys(byGroup)) {
		user.bundles = append(user.bundles, &bundle{file: f, group: group, sites: byGroup[group]})
	}
	p.join(user, f)
	p.reconcile(user)
	user.since[f] = engine.Now()
}

func (p *Prober) join(user *process, f *file) {
	user.since[f], f.users = engine.Now(), f.users+1
	if p.holdsCalls(f) {
		p.mostUsers = max(p.mostUsers, f.users)
	}
}

func (p *Prober) withCookie(f *file, s site) (attach.Site, error) {
	number, err := p.Kernel.ProbeNumber(s.probe)
	return attach.Site{Offset: s.offset, Cookie: uint64(f.number)<<32 | uint64(number)}, err
}

func unprobed(cause error) string {
	return fmt.Sprintf("it could not be probed (%v), so its calls are missing", cause)
}

// reconcile attaches and detaches a process's bundles, so that just the wanted ones are set.
func (p *Prober) reconcile(user *process) {
	hasCalls := slices.ContainsFunc(slices.Collect(maps.Keys(user.since)), p.holdsCalls)
	if hasCalls && user.pid != everyone {
		p.Kernel.MarkLinked(user.pid)
	}
	if hasCalls && user.debugged {
		p.warnings.Add("Library calls are not traced while a debugger controls %s, as the probes would hide "+
			"its breakpoints.", "a process")
	}
	// The new probes come first, so that a process never runs with neither of two groups that replace each other.
	var unwanted attach.Links
	defer func() { p.closer.closeNow(unwanted) }()
	for _, b := range user.bundles {
		wanted := hasCalls && !user.debugged && p.isWanted(b.group)
		if !wanted && b.links != nil {
			unwanted, b.links = append(unwanted, b.links...), nil
		} else if wanted && b.links == nil {
			var err error
			if b.links, err = p.Kernel.Attach(b.file.handle, int(user.pid), b.sites); errors.Is(err, unix.ESRCH) {
				return
			} else if err != nil {
				p.warnings.AddForFile(b.file.name, unprobed(err))
				b.links = attach.Links{} // It is not tried again.
			}
		}
	}
}

// remove takes the probes of one file, or with nil of all, from a process. The caller closes the links.
func (p *Prober) remove(user *process, only *file) (links attach.Links) {
	for f := range user.since {
		if only == nil || f == only {
			delete(user.since, f)
			f.users--
		}
	}
	user.bundles = slices.DeleteFunc(user.bundles, func(b *bundle) bool {
		goes := only == nil || b.file == only
		if goes {
			links = append(links, b.links...)
		}
		return goes
	})
	return links
}

// inherit gives a forked child links for the breakpoints that it has from its parent.
func (p *Prober) inherit(pid, parentPID int32) {
	defer p.Kernel.ForkIsProbed(pid)
	parent := p.processes[parentPID]
	if parent == nil || parentPID == everyone || p.processes[pid] != nil {
		return
	}
	child := p.process(pid)
	child.variant = parent.variant
	for f := range parent.since {
		p.join(child, f)
	}
	for _, b := range parent.bundles {
		child.bundles = append(child.bundles, &bundle{file: b.file, group: b.group, sites: b.sites})
	}
	p.followDebugger(child)
}

// probeReturnSite probes the instruction to which a call returns. Where that fails, the programs count the loss.
func (p *Prober) probeReturnSite(note records.MappingNote) {
	const longestInstruction = 15
	process, err := running.OpenPID(int(note.Pid), p.AsUser)
	if err != nil {
		return
	}
	defer process.Close()
	code := running.MappingAt(process.Code(), note.Address)
	if code.Name == "" || p.isOtherEngine(code.Name) {
		return
	}
	handle, stat, err := process.OpenMapped(code)
	if err != nil {
		return
	}
	offset, instruction := note.Address-code.Start+code.Offset, make([]byte, longestInstruction)
	size, _ := handle.ReadAt(instruction, int64(offset)) // What is cut short does not decode.
	f := p.read(handle, stat, code.Name)
	if f.handle == nil {
		if handle, _, err = process.OpenMapped(code); err != nil || p.keepOpen(f, handle) != nil {
			return
		}
	}
	site, err := p.withCookie(f, site{offset: offset, probe: ReturnProbe(-returnAddressSize)})
	if err != nil || !symbols.CanProbe(instruction[:size]) {
		return
	}
	user := p.processes[note.Pid]
	if user == nil && !p.Isolate {
		user = p.process(everyone)
	} else if user == nil {
		return
	}
	b := &bundle{file: f, group: p.groupOf(&p.Tables.Functions()[note.Function]), sites: []attach.Site{site}}
	isSame := func(old *bundle) bool { return old.group == b.group && old.sites[0] == site }
	if !slices.ContainsFunc(user.bundles, isSame) {
		user.bundles = append(user.bundles, b)
		p.reconcile(user)
	}
}

// Exited drops the probes that were bound to a process, whose pid may be used again.
func (p *Prober) Exited(pid int32) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if user := p.processes[pid]; user != nil && pid != everyone {
		p.closer.closeSoon(p.remove(user, nil))
		delete(p.processes, pid)
	}
}

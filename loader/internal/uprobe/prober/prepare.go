package prober

import (
	"errors"
	"slices"
	"sync"

	"iotrace/loader/internal/engine"
	"iotrace/symbols"
)

// Prepare probes the programs that a command names, and their libraries. Where
// those are all that it can run, a region that none of them holds is an error.
func (p *Prober) Prepare(command, env []string) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	var paths []string
	var certain bool
	p.AsUser(func() { paths, certain = engine.Predict(command, env, p.hasRegions()) })
	// The chunks bound the descriptors and the memory.
	const atOnce = 8
	var files []*file
	for chunk := range slices.Chunk(paths, atOnce) {
		files = append(files, p.learnAhead(chunk)...)
	}
	certain = certain && len(files) == len(paths)
	if unmatched := p.Tables.UnmatchedRegions(); certain && len(unmatched) > 0 {
		return errors.Join(unmatched...)
	}
	for _, f := range files {
		p.heed(f)
	}
	for _, f := range files {
		if !p.isPerProcess(f) {
			p.attach(f, everyone)
		}
	}
	return nil
}

// learnAhead scans files side by side, and returns those that could be opened.
func (p *Prober) learnAhead(paths []string) (files []*file) {
	var steps []func()
	var scans sync.WaitGroup
	request := p.request()
	for _, path := range paths {
		handle, stat, err := p.open(path)
		if err != nil {
			continue
		}
		plan := sync.OnceValue(func() *symbols.Plan { return planFor(handle, request) })
		if p.files[inode{stat.Dev, stat.Ino}] == nil {
			scans.Go(func() { plan() })
		}
		steps = append(steps, func() {
			f := p.learnBy(plan, handle, stat, path)
			files = append(files, f)
			// What a file warns of matters only if it is run, which the kernel then reports.
			if !p.isPerProcess(f) && len(f.plan.Warnings) == 0 && !f.plan.LoaderIsLibc {
				p.Kernel.MarkSeen(kernelIdentity(stat))
			}
		})
	}
	scans.Wait()
	for _, step := range steps {
		step()
	}
	return files
}

package prober

import (
	"errors"

	"iotrace/loader/internal/running"
	"iotrace/symbols"
)

// Adopt probes the code that a running process has mapped, and reports whether MPI is among it.
func (p *Prober) Adopt(process *running.Process, code []running.Mapping) (hasMPI bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	var files []*file
	for _, mapping := range code {
		handle, stat, err := process.OpenMapped(mapping)
		if err != nil {
			if process.StillMaps(mapping) && !errors.Is(err, running.ErrNotAFile) {
				p.warn(true, "%s could not be read (%v), so any library calls in it are missing.", mapping.Name, err)
			}
			continue
		}
		f := p.learn(handle, stat, mapping.Name)
		files, hasMPI = append(files, f), hasMPI || f.plan.ABI != symbols.UnknownABI
		if !p.isPerProcess(f) {
			defer p.Kernel.MarkSeen(kernelIdentity(stat))
		}
	}
	// The process runs meanwhile, so every hazard must be known before the first probe is set.
	for _, f := range files {
		p.heed(f)
	}
	for _, f := range files {
		p.use(f, int32(process.PID))
	}
	return hasMPI
}

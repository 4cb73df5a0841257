package prober

import (
	"errors"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/adopt/running"
	"iotrace/symbols"
)

// Libraries says whether a process has MPI loaded, and whether it has that, HDF5 or netCDF.
type Libraries struct{ MPI, Any bool }

// Adopt probes the code that a running process has mapped, and says what is among it.
func (p *Prober) Adopt(process *running.Process, code []running.Mapping) (found Libraries) {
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
		files = append(files, f)
		found.MPI = found.MPI || f.plan.ABI != symbols.UnknownABI
		found.Any = found.Any || found.MPI || slices.ContainsFunc(f.plan.Probes, func(probe symbols.Probe) bool {
			return probe.Function >= 0 && slices.Contains([]string{profile.LayerHDF5, profile.LayerNetCDF}, p.Functions[probe.Function].Layer)
		})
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
	return found
}

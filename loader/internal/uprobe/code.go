package uprobe

import (
	"hash/maphash"
	"slices"

	"iotrace/loader/internal/adopt/running"
	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/records"
	"iotrace/loader/internal/sites"
)

// knownCode is what the ledger has been told of a process's mappings, and when those were read.
type knownCode struct {
	// mappings holds their hashes, as every rank has a hundred or so.
	mappings        []uint64
	readAt, version uint64
}

var mappingSeed = maphash.MakeSeed()

// noteCode tells the ledger of the code that a sampled process has mapped since the last look. It needs the mutex.
func (e *Engine) noteCode(sample records.StackHead) {
	key := sample.Key.Process
	image, known := e.processes[key], e.code[key]
	if image == nil || known.readAt > sample.Time || known.mappings != nil && known.version == sample.CodeVersion {
		return
	}
	e.code[key] = knownCode{known.mappings, engine.Now(), known.version}
	process, err := running.OpenPID(image.PID, e.options.AsUser)
	if err != nil {
		return
	}
	defer process.Close()
	mappings := process.Mappings()
	// By now the pid may run another program, whose stack lies elsewhere.
	if running.MappingAt(mappings, sample.Origin.Sp).End == 0 {
		return
	}
	now := knownCode{readAt: e.code[key].readAt, version: sample.CodeVersion}
	e.options.AsUser(func() {
		for _, m := range slices.DeleteFunc(mappings, func(m running.Mapping) bool { return !m.IsCode() }) {
			hash := maphash.Comparable(mappingSeed, m)
			now.mappings = append(now.mappings, hash)
			// A file that is never read still takes the place of what was there.
			if !slices.Contains(known.mappings, hash) {
				code := sites.MappedCode(image.PID, m)
				e.notes = append(e.notes, code.Note(key, image.PID, 0))
			}
		}
	})
	e.code[key] = now
}

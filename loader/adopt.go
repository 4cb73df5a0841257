package loader

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"iotrace/loader/internal/running"
)

// Attach traces a running process from now on, and all that it starts later.
// Its present children need a call each, after their parent's. A process that
// is traced already is left alone, and one that has ended gives os.ErrProcessDone.
func (t *Tracer) Attach(pid int) error {
	folder, err := os.Open(fmt.Sprint("/proc/", pid))
	if errors.Is(err, fs.ErrNotExist) {
		err = os.ErrProcessDone
	}
	if err != nil {
		return fmt.Errorf("attach to process %d: %w", pid, err)
	}
	return t.AttachFolder(pid, folder)
}

// AttachFolder is Attach for a process whose /proc folder is open, so that the
// caller's checks hold even if the pid is used again. It takes over the folder.
func (t *Tracer) AttachFolder(pid int, folder *os.File) error {
	process, err := running.Open(folder, pid, t.options.AsUser)
	if err == nil {
		defer process.Close()
		err = t.adopt(process)
	}
	if err != nil {
		return fmt.Errorf("attach to process %d: %w", pid, err)
	}
	return nil
}

func (t *Tracer) adopt(process *running.Process) error {
	if err := t.guardian.AwaitReady(); err != nil || t.traces(process.PID) {
		return err
	}
	// Probes come first, or system calls would be counted without the library calls around them.
	code := process.Code()
	hasMPI := t.prober.Adopt(process, code)
	if err := t.kernel.Adopt(process.Folder, 0, 0); err != nil {
		t.prober.Exited(int32(process.PID))
		return err
	}
	loadedMeanwhile := slices.DeleteFunc(process.Code(), func(mapping running.Mapping) bool { return slices.Contains(code, mapping) })
	hasMPI = t.prober.Adopt(process, loadedMeanwhile) || hasMPI

	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.readNotes()
	if hasMPI {
		t.ledger.MarkMPI(process.PID)
	}
	return nil
}

func (t *Tracer) traces(pid int) bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.readNotes()
	return t.ledger.Traces(pid)
}

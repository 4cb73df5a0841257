package kernel

import (
	"errors"
	"os"

	"github.com/cilium/ebpf"

	"iotrace/loader/internal/records"
)

// ownKey is below the keys that the programs choose.
const ownKey = 1

// WhileTraced runs work with this process traced, under a key whose counters are never given out.
// It is for calibration, before any other process is followed.
func (k *Kernel) WhileTraced(work func(), takeName func(note []byte)) error {
	self, err := os.Open("/proc/self")
	if err != nil {
		return err
	}
	defer self.Close()
	if err := k.Adopt(self, 0, ownKey); err != nil {
		return err
	}
	work()
	k.dismissAll()
	for _, name := range []string{"members", "threads", "spare_threads", "samples"} {
		err = errors.Join(err, empty(k.collection.Maps[name]))
	}
	k.Events.Read(k.Events.Backlog(), func([]byte) {})
	k.Notes.Read(k.Notes.Backlog(), func(note []byte) {
		// A name is not sent again.
		if records.Decode[uint32](note) == records.NoteName {
			takeName(note)
		}
	})
	k.Set("losses", [records.LossKinds]uint64{})
	return err
}

func empty(table *ebpf.Map) error {
	for {
		key, err := table.NextKeyBytes(nil)
		if key == nil {
			return err
		}
		if err := table.Delete(key); err != nil {
			return err
		}
	}
}

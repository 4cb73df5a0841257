package kernel

import (
	"fmt"
	"os"
	"time"

	"github.com/cilium/ebpf"

	"iotrace/loader/internal/records"
)

// Adopt makes a member of the process whose /proc folder is open. With key 0 the programs choose its key.
func (k *Kernel) Adopt(folder *os.File, flags, key uint64) error {
	arguments := [3]uint64{uint64(folder.Fd()), flags, key}
	adopted, err := k.collection.Programs["adopt_process"].Run(&ebpf.RunOptions{Context: arguments})
	if err == nil && adopted == 0 {
		return os.ErrProcessDone
	}
	return err
}

// AddRows makes room for a job with many rows. Should that fail, the programs fold names and say so.
func (k *Kernel) AddRows() {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.moreRows.Load() != nil {
		return
	}
	if more, err := ebpf.NewMap(k.moreRowsSpec); err == nil {
		k.moreRows.Store(more)
		_ = k.collection.Maps["more_rows"].Put(uint32(0), more)
	}
}

// Set changes one of the programs' variables. Those are mapped into this process, so only a wrong name or type fails.
func (k *Kernel) Set(name string, value any) {
	if err := k.collection.Variables[name].Set(value); err != nil {
		panic(err)
	}
}

// ProbeNumber enters a probe into the programs' table, unless it is there, and returns its place.
func (k *Kernel) ProbeNumber(probe records.Probe) (uint32, error) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	number, known := k.probes[probe]
	if !known {
		if number = uint32(len(k.probes)) + 1; number == records.MaxProbes {
			return 0, fmt.Errorf("more than %d probes are needed; use fewer regions", len(k.probes))
		}
		if err := k.collection.Maps["probes"].Put(number, probe); err != nil {
			return 0, err
		}
		k.probes[probe] = number
	}
	return number, nil
}

// MarkSeen lets processes map a file without being held.
func (k *Kernel) MarkSeen(file records.FileIdentity) {
	_ = k.collection.Maps["seen_files"].Put(file, uint8(0)) // With a full map, processes are only held more often.
}

// MarkProbed has a process held if its dynamic loader opens this file, and finds another size or time.
func (k *Kernel) MarkProbed(file records.FileIdentity) {
	_ = k.collection.Maps["probed_files"].Put(file.Inode, file) // The prober's own watch remains.
}

// ForgetFile undoes both marks. It goes by inode number, as a file's device can differ from what stat says.
func (k *Kernel) ForgetFile(inode uint64) {
	_ = k.collection.Maps["probed_files"].Delete(inode) // It may have had no probes.
	seen := k.collection.Maps["seen_files"]
	// A file that stays is still told from its new contents by its size and time.
	_ = each(seen, func(file *records.FileIdentity, _ *uint8) {
		if file.Inode == inode {
			_ = seen.Delete(file)
		}
	})
}

// MarkLinked says that a process has probes of its own, so that its forks, execs and debuggers are reported.
func (k *Kernel) MarkLinked(pid int32) {
	_ = k.collection.Maps["linked"].Put(pid, uint8(0)) // The map has room for every traced process.
}

// ForkIsProbed has the programs report whether a forked child has made calls before it got its probes.
func (k *Kernel) ForkIsProbed(pid int32) {
	// A child that has ended was judged then.
	if folder, err := os.Open(fmt.Sprint("/proc/", pid)); err == nil {
		defer folder.Close()
		_, _ = k.collection.Programs["fork_is_probed"].Run(&ebpf.RunOptions{Context: [1]uint64{uint64(folder.Fd())}})
	}
}

// SetHandle says what a library's handle stands for.
func (k *Kernel) SetHandle(key records.HandleKey, handle records.Handle) {
	_ = k.collection.Maps["handles"].Put(key, handle) // With a full map, its calls are counted as unnamed.
}

// Freeze ends all counting at one moment, so that the rows of a job that runs on agree with each other.
func (k *Kernel) Freeze() {
	const longestProgramRun = 5 * time.Millisecond
	k.dismissAll()
	time.Sleep(longestProgramRun)
}

func (k *Kernel) dismissAll() {
	k.Set("member_filter", make([]byte, k.collection.Variables["member_filter"].Size()))
}

package kernel

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/records"
)

// each visits a map's entries. A batch takes whole buckets, so none is seen twice while the map changes.
func each[K, V any](table *ebpf.Map, visit func(*K, *V)) error {
	const batchBytes, fewest = 256 << 10, 16
	size := max(batchBytes/int(unsafe.Sizeof(*new(K))+unsafe.Sizeof(*new(V))), fewest)
	keys, values := make([]K, size), make([]V, size)
	for cursor := new(ebpf.MapBatchCursor); ; {
		count, err := table.BatchLookup(cursor, keys, values, nil)
		for i := range count {
			visit(&keys[i], &values[i])
		}
		switch {
		case errors.Is(err, ebpf.ErrKeyNotExist):
			return nil
		case errors.Is(err, unix.ENOSPC):
			keys, values = make([]K, 2*len(keys)), make([]V, 2*len(keys))
		case err != nil:
			return fmt.Errorf("read a BPF map: %w", err)
		}
	}
}

func collect[K, V any](table *ebpf.Map, entries *[]engine.Entry[K, V]) error {
	return each(table, func(key *K, value *V) {
		if processOf(key) != ownKey {
			*entries = append(*entries, engine.Entry[K, V]{Key: *key, Value: *value})
		}
	})
}

// inBatches yields the entries of those tables that are not nil.
func inBatches[K, V any](tables []*ebpf.Map, yield func([]engine.Entry[K, V]) bool) (err error) {
	const batchSize = 1024
	var batch []engine.Entry[K, V]
	wanted := true
	for _, table := range tables {
		if table == nil {
			continue
		}
		err = errors.Join(err, each(table, func(key *K, value *V) {
			if processOf(key) != ownKey {
				batch = append(batch, engine.Entry[K, V]{Key: *key, Value: *value})
			}
			if len(batch) == batchSize {
				wanted, batch = wanted && yield(batch), batch[:0]
			}
		}))
	}
	if wanted {
		yield(batch)
	}
	return err
}

// processOf serves the maps whose keys begin with the process.
func processOf[K any](key *K) uint64 { return *(*uint64)(unsafe.Pointer(key)) }

// Counters reads all that has been counted.
func (k *Kernel) Counters() (*engine.Counters, error) {
	maps, counters := k.collection.Maps, &engine.Counters{}
	err := k.collection.Variables["losses"].Get(&counters.Losses)
	err = errors.Join(err, collect(maps["sends"], &counters.Sends), collect(maps["message_sizes"], &counters.Sizes))
	counters.Rows = func(yield func([]engine.Entry[records.RowKey, records.Row]) bool) {
		tables := []*ebpf.Map{maps["rows"], k.moreRows.Load(), nil}
		if counters.Losses[records.LossFoldedRows] > 0 {
			tables[2] = maps["folded_rows"]
		}
		if err := inBatches(tables, yield); err != nil {
			counters.Warnings = append(counters.Warnings, profile.Incomplete("Some rows could not be read: %v.", err))
		}
	}
	return counters, errors.Join(err, k.EachThread(func(account *records.Account) {
		// An account is large, and two of an MPI rank's three threads make no call.
		if account.Calls > 0 || account.Syscalls > 0 || account.Depth > 0 {
			counters.Threads = append(counters.Threads, new(*account))
		}
	}))
}

// EachThread visits the threads that are alive.
func (k *Kernel) EachThread(visit func(*records.Account)) error {
	account := func(_ *uint32, thread *records.Thread) { visit(&thread.Account) }
	return errors.Join(each(k.collection.Maps["threads"], account), each(k.collection.Maps["spare_threads"], account))
}

// FindPath looks up a call path.
func (k *Kernel) FindPath(id uint64) (path records.CallPath, ok bool) {
	err := k.collection.Maps["paths"].Lookup(id, &path)
	return path, err == nil
}

// SkippedRuns counts how often the kernel did not run a program because it was running already.
func (k *Kernel) SkippedRuns() (skipped uint64) {
	for name, program := range k.collection.Programs {
		// That one is skipped for the faults of its own reads.
		if stats, err := program.Stats(); err == nil && name != "fault_begin" {
			skipped += stats.RecursionMisses
		}
	}
	return skipped
}

// Forget frees the entries of processes that have ended.
func (k *Kernel) Forget(ended map[uint64]bool) error {
	if len(ended) == 0 {
		return nil
	}
	maps := k.collection.Maps
	var fault error
	if more := k.moreRows.Load(); more != nil {
		fault = sweep[records.RowKey, records.Row](more, ended)
	}
	return errors.Join(fault,
		sweep[records.RowKey, records.Row](maps["rows"], ended), sweep[records.RowKey,
			records.Row](maps["folded_rows"], ended),
		sweep[records.SendsKey, records.Sends](maps["sends"], ended), sweep[records.SlotKey,
			uint64](maps["message_sizes"], ended),
		sweep[records.HandleKey, records.Handle](maps["handles"], ended), sweep[records.HandleKey,
			records.Descriptor](maps["descriptors"], ended),
		sweep[records.RequestKey, records.Queued](maps["queued_requests"], ended),
		k.collection.Variables["rows_are_full"].Set(false),
	)
}

func sweep[K, V any](table *ebpf.Map, ended map[uint64]bool) error {
	var keys []K
	err := each(table, func(key *K, _ *V) {
		if ended[processOf(key)] {
			keys = append(keys, *key)
		}
	})
	if err == nil && len(keys) > 0 {
		_, err = table.BatchDelete(keys, nil)
	}
	return err
}

// Memory is what the maps take. Before Linux 6.4 it is what they could take when full.
func (k *Kernel) Memory() (bytes int64) {
	for _, table := range append(slices.Collect(maps.Values(k.collection.Maps)), k.moreRows.Load()) {
		if table == nil {
			continue
		}
		if info, err := table.Info(); err == nil {
			size, _ := info.Memlock()
			bytes += int64(size)
		}
	}
	return bytes
}

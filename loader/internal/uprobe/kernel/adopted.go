package kernel

import (
	"time"

	"iotrace/loader/internal/records"
)

// SetHandle says what a library's handle stands for.
func (k *Kernel) SetHandle(key records.HandleKey, handle records.Handle) {
	_ = k.collection.Maps["handles"].Put(key, handle) // With a full map, its calls are counted as unnamed.
}

// Freeze ends all counting at one moment, so that the rows of a job that runs on agree with each other.
func (k *Kernel) Freeze() error {
	const longestProgramRun = 5 * time.Millisecond
	filter := k.collection.Variables["member_filter"]
	defer time.Sleep(longestProgramRun)
	return filter.Set(make([]byte, filter.Size()))
}

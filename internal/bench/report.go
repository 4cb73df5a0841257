package main

import (
	"encoding/json"
	"slices"
)

// A report is the part of --format json that shows whether a run was counted right.
type report struct {
	Complete bool
	Warnings []string
	Calls    []struct {
		Rank         *int
		Path         []string
		Calls, Bytes int64
	}
}

func (l *lab) report() (r report, err error) {
	output, err := l.output(iotracePath, "report", "--format", "json", profileName)
	if err == nil {
		err = json.Unmarshal([]byte(output), &r)
	}
	return r, err
}

// total adds up the ranks' rows with the given path.
func (r report) total(path ...string) (calls, bytes int64) {
	for _, row := range r.Calls {
		if row.Rank != nil && slices.Equal(row.Path, path) {
			calls, bytes = calls+row.Calls, bytes+row.Bytes
		}
	}
	return calls, bytes
}

// allCalls counts the calls of every layer and process.
func (r report) allCalls() (calls int64) {
	for _, row := range r.Calls {
		calls += row.Calls
	}
	return calls
}

// Package protocol is what a user's iotrace and the node service say to each other.
//
// The service opens with a Greeting. The client then sends Requests, which are
// untrusted, and gets one Reply with Done set for each, amid others that it did
// not ask for. No request can name a user, an offset or a file to write.
package protocol

import (
	"errors"
	"os"

	"iotrace/aggregate/profile"
)

// Version changes whenever an older client would misread the service.
const Version = 2

// A Greeting says whether the caller will be served.
type Greeting struct {
	Version int
	Refusal string `json:",omitempty"`
}

// An Op is what a request asks for.
type Op string

// Open comes first, and once. Follow and Attach carry a pidfd, which no reuse of a pid can confuse.
const (
	Open              Op = "open"
	Prepare           Op = "prepare"
	Follow            Op = "follow"
	Attach            Op = "attach"
	WatchJob          Op = "watch-job"
	NeverPause        Op = "never-pause"
	Snapshot          Op = "snapshot"
	SnapshotAndForget Op = "snapshot-and-forget"
	Finish            Op = "finish"
)

// Options are all that a caller can choose about a trace; see loader.Options for their meaning. Any user can send any
// value, so the worker's policy must bound each new field.
type Options struct {
	Layers, Regions   []string
	Method            string
	Isolate, AllFiles bool
	MessageSlotBytes  int64
	MaxRows           uint32
	MaxOverhead       float64
}

// A Request has only the fields that its Op needs.
type Request struct {
	Op      Op
	Options *Options `json:",omitempty"`
	Events  bool     `json:",omitempty"`
	Folder  string   `json:",omitempty"`
	Command []string `json:",omitempty"`
	Env     []string `json:",omitempty"`
	Job     string   `json:",omitempty"`
	// Rescue says that the job's last worker was killed, and may have left a process stopped.
	Rescue bool `json:",omitempty"`
}

// A Reply travels as a gob, which keeps names that are not UTF-8.
type Reply struct {
	// Done answers the last request. Without it, a Part is for the client to
	// keep in case the service dies.
	Done   bool
	Fault  *RemoteError
	Part   *profile.Part
	Events []profile.Event
	// Closing says that the service is stopping, and has let all processes go.
	Closing bool
}

// A RemoteError is an error that has crossed the socket.
type RemoteError struct {
	Text           string
	Denied, IsGone bool
}

// NewRemoteError returns nil for nil.
func NewRemoteError(err error) *RemoteError {
	if err == nil {
		return nil
	}
	return &RemoteError{Text: err.Error(), Denied: errors.Is(err, os.ErrPermission),
		IsGone: errors.Is(err, os.ErrProcessDone)}
}

func (f *RemoteError) Error() string { return f.Text }

// Is keeps the two causes that callers act on.
func (f *RemoteError) Is(target error) bool {
	return f.Denied && target == os.ErrPermission || f.IsGone && target == os.ErrProcessDone
}

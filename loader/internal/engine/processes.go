package engine

import (
	"bytes"
	"strings"

	"golang.org/x/sys/unix"

	"iotrace/loader/internal/ranks"
	"iotrace/loader/internal/records"
)

// ImageOf describes the program that begins with a fork, exec, adopt or follow note.
// parent is the image that the note names as its parent, or nil.
func ImageOf(note []byte, parent *ranks.Image) ranks.Image {
	head := records.Decode[records.ProcessNote](note)
	image := ranks.Image{PID: int(head.Pid), Parent: parent}
	switch head.Kind {
	case records.NoteFork:
		if image.Forked = true; parent != nil {
			image.Program, image.Args, image.Env = parent.Program, parent.Args, parent.Env
		}
	case records.NoteExec:
		exec := records.Decode[records.ExecNote](note)
		image.Program = unix.ByteSliceToString(exec.Program[:])
		image.Args = strings.Split(string(bytes.TrimRight(exec.Args[:], "\x00")), "\x00")
		var entries []string
		for i := range exec.Variables {
			if entry := unix.ByteSliceToString(exec.Variables[i][:]); entry != "" {
				entries = append(entries, entry)
			}
		}
		image.Env = ranks.ParseEnv(entries)
	default:
		image = *ranks.Describe(image.PID)
	}
	return image
}

// Processes holds the living processes by key, for an engine that needs their parents, launchers or ranks.
type Processes map[uint64]*ranks.Image

// Add takes any note.
func (p Processes) Add(note []byte) {
	switch head := records.Decode[records.ProcessNote](note); head.Kind {
	case records.NoteFork, records.NoteExec, records.NoteAdopt, records.NoteFollow:
		parent := p[head.Parent]
		p[head.Process] = new(ImageOf(note, parent))
		if parent != nil && parent.PID == int(head.Pid) {
			delete(p, head.Parent)
		}
	case records.NoteInit:
		if image := p[head.Process]; image != nil {
			image.UsesMPI = true
		}
	case records.NoteExit:
		delete(p, head.Process)
	}
}

// WorldSize returns the number of ranks that a process's launcher has announced, or 0.
func (p Processes) WorldSize(key uint64) int {
	if p[key] == nil {
		return 0
	}
	place, _ := p[key].Place()
	return place.Size
}

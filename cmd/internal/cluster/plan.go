// Package cluster has a launcher start tracers on other nodes, and gathers their parts.
package cluster

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"iotrace/cmd/internal/terminal"
	"iotrace/internal/launchers"
)

// A Plan is what the iotrace that the user ran tells those on the nodes.
type Plan struct {
	Run string
	// Settings are the user's tracing flags.
	Settings   json.RawMessage
	RequireAll bool
	// Folder lies beside the output. A node that cannot see it makes Spare, in the working folder.
	Folder, Spare string
	// Merger, if set, is iotrace-mpi, and the parts then stay in the nodes' own Temporary folder.
	Merger, Temporary string
	// These are set if the user's iotrace follows all its descendants, with BPF.
	TracerHost string
	TracerPID  int
}

// NewPlan makes the folder for the nodes' parts beside the output.
func NewPlan(run, output string) (*Plan, error) {
	p := &Plan{Run: run, Temporary: os.TempDir()}
	name := fmt.Sprintf("%.100s.parts-%s", filepath.Base(output), strings.ToLower(run[:8]))
	p.Spare, _ = filepath.Abs(name) // Without a working folder there is no spare.
	p.Folder, _ = filepath.Abs(filepath.Join(filepath.Dir(output), name))
	isUnder := func(folder string) bool { return strings.HasPrefix(p.Folder, folder) }
	if isUnder("/dev/") && !isUnder("/dev/shm/") || isUnder("/proc/") {
		p.Folder = p.Spare
	}
	if err := os.Mkdir(p.Folder, 0o700); err != nil {
		return nil, fmt.Errorf("the nodes' parts need a folder: %w; choose another place with -o", err)
	}
	return p, nil
}

// encode gives one word that no launcher takes apart.
func (p *Plan) encode() string {
	text, _ := json.Marshal(p) // These types always encode.
	return base64.RawURLEncoding.EncodeToString(text)
}

// Decode is the inverse of encode.
func Decode(word string) (*Plan, error) {
	plan := new(Plan)
	text, err := base64.RawURLEncoding.DecodeString(word)
	if err == nil {
		err = json.Unmarshal(text, plan)
	}
	if err != nil {
		return nil, errors.Join(terminal.ErrOwnUse, err)
	}
	return plan, nil
}

// IsTraced is true if the user's iotrace already follows this process.
func (p *Plan) IsTraced() bool {
	host, _ := os.Hostname()
	if p.TracerPID == 0 || host != p.TracerHost {
		return false
	}
	for ancestor := range launchers.Ancestors {
		if ancestor.PID == p.TracerPID {
			return true
		}
	}
	return false
}

func (p *Plan) localFolder(job string) string { return filepath.Join(p.Temporary, "iotrace-"+job) }

// NodeFolder returns where this node keeps its part of a job.
func (p *Plan) NodeFolder(job string) (string, error) {
	if p.Merger == "" {
		if _, err := os.Stat(p.Folder); err == nil {
			return p.Folder, nil
		}
		if makeOwnFolder(p.Spare) == nil {
			return p.Spare, nil
		}
	}
	_ = os.MkdirAll(p.Temporary, 0o700) // The next step reports a fault.
	return p.localFolder(job), makeOwnFolder(p.localFolder(job))
}

// makeOwnFolder accepts a folder that another rank has made, and none of another user's.
func makeOwnFolder(path string) error {
	err := os.Mkdir(path, 0o700)
	if info, _ := os.Lstat(path); errors.Is(err, os.ErrExist) && info != nil && info.IsDir() &&
		int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() {
		return nil
	}
	return err
}

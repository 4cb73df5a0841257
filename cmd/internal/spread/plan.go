// Package spread has a launcher start tracers on other nodes, and gathers their parts.
package spread

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"iotrace/cmd/internal/job"
)

// A Plan is what the iotrace that the user ran tells those on the nodes.
type Plan struct {
	Run string
	// Flags are the user's tracing flags.
	Flags      []string
	RequireAll bool
	// Folder lies beside the output. A node that cannot see it makes Spare, in the working folder.
	Folder, Spare string
	// Merger, if set, is iotrace-mpi, and the parts then stay in the nodes' own Temporary folder.
	Merger, Temporary string
	// TracerHost and TracerPID are set if the user's iotrace traces its own descendants.
	TracerHost string
	TracerPID  int
}

// Encode gives one word that no launcher takes apart.
func (p *Plan) Encode() string {
	text, _ := json.Marshal(p) // These types always encode.
	return base64.RawURLEncoding.EncodeToString(text)
}

// Decode is the inverse of Encode.
func Decode(word string) (*Plan, error) {
	plan := new(Plan)
	text, err := base64.RawURLEncoding.DecodeString(word)
	if err == nil {
		err = json.Unmarshal(text, plan)
	}
	if err != nil {
		return nil, fmt.Errorf("this command is for iotrace's own use: %w; run iotrace -- COMMAND", err)
	}
	return plan, nil
}

// IsTraced is true if the user's iotrace already follows this process.
func (p *Plan) IsTraced() bool {
	host, _ := os.Hostname()
	return p.TracerPID != 0 && host == p.TracerHost && job.HasAncestor(p.TracerPID)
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

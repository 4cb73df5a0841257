// Package simgrid writes a time-independent trace that `smpirun -replay` runs.
//
// The replayer knows one communicator, and hangs or aborts on anything that does
// not pair up. So the calls are first matched across ranks, and then written in
// a dry run of the replay, which turns into a sleep whatever would not end.
package simgrid

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/export"
	"iotrace/reports/internal/text"
)

const (
	indexName    = "index.txt"
	notesName    = "notes.txt"
	platformName = "example-platform.xml"
)

// platform has hosts on which a compute action lasts as long as it really did.
const platform = `<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="cluster" prefix="node-" suffix="" radical="0-%d" speed="1Gf" bw="12.5GBps" lat="1us"/>
</platform>
`

// Write puts the trace into a folder, and tells w how to run it and what it lacks.
func Write(w io.Writer, p profile.Profile, folder string) error {
	d, err := export.DigestWithEvents(p)
	if err != nil {
		return err
	}
	// The replayer looks for the index's files in its own working folder.
	if folder, err = filepath.Abs(folder); err != nil {
		return err
	}
	if strings.Contains(folder, "\n") {
		return fmt.Errorf("%s cannot list files in the folder %q: choose a name without a newline", indexName, folder)
	}
	j, err := load(p, d)
	if err != nil {
		return err
	}
	defer j.release()
	j.match()
	if err := j.checkFolder(folder); err != nil {
		return err
	}
	notes, err := j.save(folder)
	if err != nil {
		return fmt.Errorf("%w: give -o a folder that can be written", err)
	}
	_, err = io.WriteString(w, notes)
	return err
}

const rankName, notesStart = "rank-%d.txt", "To replay, run this in"

// checkFolder lets an export replace only the files of an earlier export.
func (j *job) checkFolder(folder string) error {
	if notes, _ := os.ReadFile(filepath.Join(folder, notesName)); strings.HasPrefix(string(notes), notesStart) {
		return nil
	}
	names := []string{platformName, notesName, indexName}
	for _, r := range j.ranks {
		names = append(names, fmt.Sprintf(rankName, r.number))
	}
	for _, name := range names {
		path := filepath.Join(folder, name)
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("the export would overwrite %q: give -o a new folder", path)
		}
	}
	return nil
}

func (j *job) save(folder string) (notes string, err error) {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return "", err
	}
	var index strings.Builder
	for _, r := range j.ranks {
		r.path = filepath.Join(folder, fmt.Sprintf(rankName, r.number))
		index.WriteString(r.path + "\n")
		if err := os.WriteFile(r.path, nil, 0o666); err != nil {
			return "", err
		}
	}
	j.runDry()
	for _, r := range j.ranks {
		if r.flush(); r.err != nil {
			return "", r.err
		}
	}
	notes = text.Wrap("", notesStart+" "+folder+":") +
		fmt.Sprintf("  smpirun -np %d -platform %s -replay %s\n", len(j.ranks), platformName, indexName) + j.notes()
	example := fmt.Sprintf(platform, len(j.ranks)-1)
	for _, file := range [][2]string{{platformName, example}, {notesName, notes}, {indexName, index.String()}} {
		if err := os.WriteFile(filepath.Join(folder, file[0]), []byte(file[1]), 0o666); err != nil {
			return "", err
		}
	}
	return notes, nil
}

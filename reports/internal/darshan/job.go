package darshan

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"iotrace/reports/internal/export"
	"iotrace/reports/internal/text"
)

// The job's region holds numbers, metadata, and a trailer of the command and the
// mounts. The last two are C strings.
const (
	metadataSize = 1024
	trailerSize  = 4096 - 7*8 - metadataSize
)

var leadingNumber = regexp.MustCompile(`^[0-9]+`)

func (j *job) describe() []byte {
	end := j.Start + j.Duration
	var region fields
	// Darshan too takes the number that the scheduler's ID starts with, or else rank 0's process ID.
	id := int64(j.pid)
	if number, err := strconv.ParseInt(leadingNumber.FindString(j.scheduled), 10, 64); err == nil {
		id = number
	}
	region.counts(int64(j.uid), j.Start/1e9, j.Start%1e9, end/1e9, end%1e9, int64(j.ranks), id)
	var metadata [metadataSize]byte
	copy(metadata[:], clip(j.metadata(), metadataSize-2)+"\n")
	return slices.Concat(region, metadata[:], []byte(j.trailer()))
}

// metadata has one KEY=VALUE on a line. PyDarshan needs lib_ver.
func (j *job) metadata() string {
	lines := []string{
		"lib_ver=iotrace",
		fmt.Sprint("iotrace_complete=", j.Complete && !j.hasGaps && len(j.partial) == 0),
		"iotrace_layers=" + text.Safe(strings.Join(j.Layers, ",")),
	}
	if j.scheduled != "" {
		lines = append(lines, "iotrace_scheduler_job="+text.Safe(j.scheduled))
	}
	if len(j.usages[mpiio]) > 0 {
		lines = append(lines, "iotrace_mpiio_opens=independent and collective are inferred from the ranks' counts")
	}
	if len(j.usages[h5d]) > 0 {
		lines = append(lines, "iotrace_h5d_bytes=the size of the selections where known, and else what moved")
	}
	if len(j.Jobs) > 1 {
		lines = append(lines, fmt.Sprintf("iotrace_jobs=%d jobs are added up by rank number", len(j.Jobs)))
	}
	if outside := j.Outside; outside.Read+outside.Written > 0 {
		lines = append(lines, fmt.Sprintf("iotrace_outside_ranks=programs that are not ranks read %d "+
			"and wrote %d bytes, which no record holds", outside.Read, outside.Written))
	}
	for i, caveat := range export.Caveats(j.Digest) {
		lines = append(lines, fmt.Sprintf("iotrace_note_%d=%s", i+1, caveat))
	}
	return strings.Join(lines, "\n")
}

func (j *job) trailer() string {
	mounts := map[string]bool{}
	for _, file := range j.files {
		if file.Mount != "" && file.FSType != "" {
			mounts["\n"+word(file.FSType)+"\t"+word(file.Mount)] = true
		}
	}
	command := clip(text.Safe(text.Command(j.Command)), trailerSize/2)
	trailer := command
	for _, mount := range slices.Sorted(maps.Keys(mounts)) {
		if len(trailer)+len(mount) < trailerSize {
			trailer += mount
		}
	}
	if trailer == command {
		// The parser shows the command only if a mount follows it.
		trailer += "\nUNKNOWN\t/"
	}
	return trailer
}

// clip shortens text to a number of bytes, and cuts no character in two.
func clip(s string, size int) string { return strings.ToValidUTF8(s[:min(len(s), size)], "") }

// word escapes white space, at which the parser splits its lines.
func word(s string) string { return strings.ReplaceAll(text.Safe(s), " ", `\x20`) }

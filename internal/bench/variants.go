package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"iotrace/symbols/catalog"
)

// A variant is one way to run a job.
type variant struct {
	name string
	wrap func(job []string) []string
	// check, if set, makes sure that the tool did its work.
	check func(output string) error
}

const profileName = "run.iotrace"

var defaultLayers = strings.Join(catalog.DefaultLayers(), ",")

func prefixed(name string, words ...string) variant {
	return variant{name: name, wrap: func(job []string) []string { return slices.Concat(words, job) }}
}

var bare = prefixed("bare")

func floor(layers string) variant { return prefixed("floor", floorPath, layers) }

// traced prints its summary, as that is part of the cost.
func traced(name, layers string, flags ...string) variant {
	return prefixed(name, slices.Concat([]string{iotracePath, "--engine", "bpf", "--layers", layers, "-o", profileName},
		flags, []string{"--"})...)
}

func (v variant) checking(check func(output string) error) variant {
	v.check = check
	return v
}

// underDarshan preloads the library into the ranks alone.
func (l *lab) underDarshan() variant {
	log := l.path("run.darshan")
	return variant{
		name: "darshan",
		wrap: func(job []string) []string {
			return slices.Insert(slices.Clone(job), 1, "-x", "LD_PRELOAD="+l.darshan, "-x", "DARSHAN_LOGFILE="+log)
		},
		check: func(string) error {
			if err := os.Remove(log); err != nil {
				return fmt.Errorf("darshan wrote no log: %w; check DARSHAN_LIB", err)
			}
			return nil
		},
	}
}

// underFullDarshan lifts Darshan's limit of 1,024 files, so that it counts all that iotrace does.
func (l *lab) underFullDarshan() (variant, error) {
	plain, settings := l.underDarshan(), l.path("darshan.conf")
	return variant{
		name: "darshan, all files",
		wrap: func(job []string) []string {
			return slices.Insert(plain.wrap(job), 1, "-x", "DARSHAN_CONFIG_PATH="+settings)
		},
		check: plain.check,
	}, os.WriteFile(settings, []byte("MAX_RECORDS 100000 POSIX\nMODMEM 256\nNAMEMEM 16\n"), 0o600)
}

// Timings hold a variant's nanoseconds per step, as the job printed them, and the whole command's seconds.
type timings struct{ step, whole series }

// compare runs a job under each variant, in interleaved rounds.
func (l *lab) compare(rounds int, job []string, variants ...variant) (map[string]timings, error) {
	results := map[string]timings{}
	return results, interleave(cmp.Or(l.rounds, rounds), len(variants), func(trial int) error {
		v := variants[trial]
		began := time.Now()
		output, err := l.output(v.wrap(job)...)
		whole := time.Since(began).Seconds()
		if err == nil && v.check != nil {
			err = v.check(output)
		}
		results[v.name] = timings{append(results[v.name].step, l.pace(output)), append(results[v.name].whole, whole)}
		return errors.Join(err, l.tidy())
	})
}

// tidy keeps one trial's dirty pages from being written out during the next.
func (l *lab) tidy() (err error) {
	for _, name := range []string{dataName, profileName} {
		err = errors.Join(err, os.RemoveAll(filepath.Join(l.dir, name)))
	}
	return err
}

// firstNumber returns the first line that is a number, or 0.
func firstNumber(output string) float64 {
	for line := range strings.Lines(output) {
		if number, err := strconv.ParseFloat(strings.TrimSpace(line), 64); err == nil {
			return number
		}
	}
	return 0
}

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

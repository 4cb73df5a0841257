// Package aggregate merges the parts in files and folders into one profile.
package aggregate

import (
	"errors"
	"fmt"
	"io"
	"time"

	"iotrace/aggregate/internal/frame"
	"iotrace/aggregate/profile"
)

// Options says what Open accepts. The zero value accepts one run, undamaged.
type Options struct {
	// MixJobs accepts the parts of different runs.
	MixJobs bool
	// SkipDamaged leaves out what cannot be read, with an Incomplete warning.
	SkipDamaged bool
	// Skipped, if set, is told of each thing that is left out.
	Skipped func(fault error)
	// Progress, if set, is a terminal on which long work is shown.
	Progress io.Writer
}

// Open returns the profile of the given files, and of the *.iotrace files in the
// given folders. Only the latest snapshot of a part counts, and only once. The
// hosts' clocks are aligned, as far as the parts allow, and shared files have their final names.
// The rows of large parts stay packed, since a report may be made on a node that a job has filled.
func Open(paths []string, options Options) (profile.Profile, error) {
	set, err := open(paths, options)
	if err != nil {
		return nil, err
	}
	aligned, err := alignClocks(set)
	if err != nil {
		return nil, err
	}
	return followRenames(aligned)
}

// Merge saves the parts that Open would read as one file, which may be among
// them. Their order and grouping make no difference, to the byte.
func Merge(output string, paths []string, options Options) error {
	set, err := open(paths, options)
	if err != nil {
		return err
	}
	return profile.Save(output, set)
}

// MergeInto is Merge for an output that was checked before the parts were recorded. It returns where the profile is.
func MergeInto(output *profile.Recording, paths []string, options Options) (where string, err error) {
	set, err := open(paths, options)
	if err != nil {
		return "", err
	}
	return output.SaveAll(set)
}

// Headers is like Open for a reader that needs no rows.
func Headers(paths []string, options Options) ([]profile.Header, error) {
	set, err := open(paths, options)
	if err != nil {
		return nil, err
	}
	return set.Headers(), nil
}

func open(paths []string, options Options) (*profile.Set, error) {
	var files []string
	for _, path := range paths {
		found, err := profileFiles(path)
		if err != nil {
			return nil, err
		}
		if len(found) == 0 && len(paths) == 1 {
			return nil, fmt.Errorf("%q holds no *%s files; give the folder that -o named", path, profile.Extension)
		}
		files = append(files, found...)
	}
	set, err := gather(files, options)
	if err != nil {
		return nil, err
	}
	if err := settle(set, options); err != nil {
		return nil, err
	}
	return set, nil
}

func gather(files []string, options Options) (*profile.Set, error) {
	set := &profile.Set{Packs: true}
	progress := newProgress(options.Progress)
	defer progress.clear()
	var faults []error
	for i, file := range files {
		if err := set.AddFile(file); err != nil {
			if !options.SkipDamaged {
				return nil, suggestSkipping(err, len(files))
			}
			faults = append(faults, err)
		}
		progress.show("files opened", i+1, len(files))
	}
	if options.SkipDamaged {
		set.Progress = progress.of("parts checked")
		faults = append(faults, set.DropDamaged()...)
	}
	for _, fault := range faults {
		set.NoteSkipped(fmt.Sprintf("Unreadable input was left out: %v.", fault))
		if options.Skipped != nil {
			options.Skipped(fault)
		}
	}
	set.Progress = progress.of("parts read")
	return set, nil
}

func suggestSkipping(err error, files int) error {
	if files == 1 || !errors.Is(err, frame.ErrForeign) {
		return err
	}
	return fmt.Errorf("%w, or leave it out with --skip-damaged", err)
}

// settle normalizes set, and refuses one that is empty or mixes runs.
func settle(set *profile.Set, options Options) error {
	set.Normalize()
	headers := set.Headers()
	if len(headers) == 0 {
		if options.SkipDamaged {
			return errors.New("no part is readable; run without --skip-damaged to see why")
		}
		return fmt.Errorf("no parts were found; give *%s files, or folders that hold them", profile.Extension)
	}
	first, last := 0, len(headers)-1
	if options.MixJobs {
		return nil
	}
	origins := set.Origins()
	if headers[first].Run == headers[last].Run {
		return refuseRepeatedRanks(headers, origins)
	}
	return fmt.Errorf("%q and %q hold parts of different jobs; give those of one job, compare them with "+
		"iotrace diff, or add them up with --mix-jobs", origins[first], origins[last])
}

// refuseRepeatedRanks covers the runs that go by their launcher's name for the
// job, which can come again: Hydra's is only a port.
func refuseRepeatedRanks(headers []profile.Header, origins []string) error {
	holders := map[int]int{}
	for i, header := range headers {
		for _, job := range header.Jobs {
			if job.ID != header.Run {
				continue
			}
			for _, rank := range job.Ranks {
				if earlier, seen := holders[rank]; seen {
					return fmt.Errorf("%q and %q both hold rank %d, so they are parts of different jobs; "+
						"give those of one job, or add --mix-jobs",
						origins[earlier], origins[i], rank)
				}
				holders[rank] = i
			}
		}
	}
	return nil
}

const (
	progressDelay    = time.Second
	progressInterval = 200 * time.Millisecond
	eraseLine        = "\r\x1b[K"
)

// A progress is a counter on one line of a terminal. Quick work shows none.
type progress struct {
	terminal io.Writer
	next     time.Time
	shown    bool
}

func newProgress(terminal io.Writer) *progress {
	return &progress{terminal: terminal, next: time.Now().Add(progressDelay)}
}

func (p *progress) of(what string) func(done, total int) {
	if p.terminal == nil {
		return nil
	}
	return func(done, total int) { p.show(what, done, total) }
}

func (p *progress) show(what string, done, total int) {
	if done == total {
		p.clear()
	} else if now := time.Now(); p.terminal != nil && now.After(p.next) {
		// The cursor goes back, so that an error message overwrites the counter.
		fmt.Fprintf(p.terminal, "%s%d of %d %s\r", eraseLine, done, total, what)
		p.next, p.shown = now.Add(progressInterval), true
	}
}

func (p *progress) clear() {
	if p.shown {
		fmt.Fprint(p.terminal, eraseLine)
		p.shown = false
	}
}

package jobs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
)

// A recording is the files that hold one job, with what their headers say.
type recording struct {
	files []string
	run   string
	uid   int
	// start and end are in Unix nanoseconds.
	start, end int64
	// parts tells a copy of a file from a further file of the job.
	parts []snapshot
	// ranks is set only where the run goes by its launcher's name for the job, which can come again.
	ranks []int
}

type snapshot struct {
	id       string
	sequence int
	final    bool
}

// findProfiles lists the profiles at any depth in the folders, and the files that are named themselves.
func findProfiles(paths []string, unreadable func(error)) ([]string, error) {
	var files []string
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, fmt.Errorf("%q: %w; give a folder of profiles that you can read", path, errors.Unwrap(err))
		}
		if !info.IsDir() {
			files = append(files, filepath.Clean(path))
			continue
		}
		// With the slash, the walk follows a folder's name that is a symbolic link.
		root := path + "/"
		_ = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
			// Temporary files and a file system's snapshots are hidden.
			switch hidden := name != root && strings.HasPrefix(entry.Name(), "."); {
			case err != nil:
				unreadable(fmt.Errorf("%q: %w; run as a user who can read it",
					filepath.Clean(name), errors.Unwrap(err)))
			case hidden && entry.IsDir():
				return filepath.SkipDir
			case !hidden && filepath.Ext(name) == profile.Extension && isFile(name, entry):
				files = append(files, name)
			}
			return nil
		})
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// isFile rules out folders, and pipes, whose opening might never return. A broken link is left to be reported.
func isFile(name string, entry fs.DirEntry) bool {
	if entry.Type() != fs.ModeSymlink {
		return entry.Type().IsRegular()
	}
	info, err := os.Stat(name)
	return err != nil || info.Mode().IsRegular()
}

// readHeaders returns nil if the file has no part that can be read. Other damage shows when the job is read.
func readHeaders(file string) (*recording, error) {
	var set profile.Set
	err := set.AddFile(file)
	headers := set.Headers()
	if len(headers) == 0 {
		return nil, cmp.Or(err, fmt.Errorf("%q: the profile has no parts", file))
	}
	r := &recording{files: []string{file}, run: headers[0].Run, uid: headers[0].UID, start: headers[0].Start}
	for _, header := range headers {
		r.start, r.end = min(r.start, header.Start), max(r.end, header.Start+header.Duration)
		r.parts = append(r.parts, snapshot{header.ID, header.Sequence, header.Final})
		for _, job := range header.Jobs {
			if job.ID == header.Run {
				r.ranks = append(r.ranks, job.Ranks...)
			}
		}
	}
	return r, nil
}

// joinFiles puts the files of each job together.
func joinFiles(files []*recording) (jobs []*recording) {
	slices.SortStableFunc(files, func(a, b *recording) int {
		return cmp.Or(cmp.Compare(a.run, b.run), cmp.Compare(a.uid, b.uid), cmp.Compare(a.start, b.start),
			cmp.Compare(len(b.parts), len(a.parts)))
	})
	var (
		job   *recording
		parts map[snapshot]bool
		ranks map[int]bool
	)
	for _, file := range files {
		switch {
		case job == nil || !job.continuesIn(file, ranks):
			job, parts, ranks = file, map[snapshot]bool{}, map[int]bool{}
			jobs = append(jobs, job)
		case slices.ContainsFunc(file.parts, func(part snapshot) bool { return !parts[part] }):
			job.files, job.end = append(job.files, file.files...), max(job.end, file.end)
		}
		for _, part := range file.parts {
			parts[part] = true
		}
		for _, rank := range file.ranks {
			ranks[rank] = true
		}
	}
	return jobs
}

// continuesIn tells a later file of the job from a later job with the same ID, which schedulers use again.
func (r *recording) continuesIn(file *recording, ranks map[int]bool) bool {
	switch {
	case file.run != r.run || file.uid != r.uid:
		return false
	case file.run == "":
		return file.parts[0].id == r.parts[0].id
	case file.start <= r.end:
		return true
	}
	return filepath.Dir(file.files[0]) == filepath.Dir(r.files[0]) &&
		!slices.ContainsFunc(file.ranks, func(rank int) bool { return ranks[rank] })
}

// shortest names the job's files as iotrace report takes them: by their folder, if that holds no other profile.
func (r *recording) shortest(profilesIn map[string]int) []string {
	own := countByFolder(r.files)
	if len(r.files) == 1 || slices.ContainsFunc(r.files, func(file string) bool {
		return own[filepath.Dir(file)] != profilesIn[filepath.Dir(file)]
	}) {
		return r.files
	}
	return slices.Sorted(maps.Keys(own))
}

func countByFolder(files []string) map[string]int {
	counts := map[string]int{}
	for _, file := range files {
		counts[filepath.Dir(file)]++
	}
	return counts
}

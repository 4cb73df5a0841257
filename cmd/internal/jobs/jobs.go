// Package jobs finds the profiles of many jobs in folders, and reads them for iotrace jobs.
package jobs

import (
	"fmt"
	"maps"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"iotrace/aggregate"
	"iotrace/aggregate/profile"
	"iotrace/reports"
)

// Read summarizes the jobs whose profiles are in the folders. What cannot be read is listed, and stops nothing.
func Read(paths []string, filter Filter) (*reports.Jobs, error) {
	var (
		list  reports.Jobs
		mutex sync.Mutex
	)
	unreadable := func(fault error) {
		mutex.Lock()
		defer mutex.Unlock()
		list.Unreadable = append(list.Unreadable, fault.Error())
	}
	// Little outlives a job's reading, so without this the collector would run after every few small jobs.
	defer runtime.KeepAlive(make([]byte, 32<<20))
	files, err := findProfiles(paths, unreadable)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 && len(list.Unreadable) == 0 {
		return nil, fmt.Errorf("%q holds no *%s files; give a folder of profiles, such as the service's",
			strings.Join(paths, " "), profile.Extension)
	}
	jobs := joinFiles(inParallel(files, func(file string) *recording {
		r, err := readHeaders(file)
		if err != nil {
			unreadable(err)
		}
		return r
	}))
	if len(jobs) == 0 {
		return nil, fmt.Errorf("no profile could be read: %s", slices.Min(list.Unreadable))
	}
	users, profilesIn := userNames(jobs), countByFolder(files)
	list.Jobs = inParallel(jobs, func(r *recording) *reports.Job {
		if !filter.keeps(r, users[r.uid]) {
			return nil
		}
		job := summarize(r.files, unreadable)
		if job != nil {
			job.User, job.Profiles = users[r.uid], r.shortest(profilesIn)
		}
		return job
	})
	slices.Sort(list.Unreadable)
	list.Unreadable = slices.Compact(list.Unreadable)
	return &list, nil
}

// summarize makes do with the readable parts of a damaged job, which is then incomplete.
func summarize(files []string, unreadable func(error)) *reports.Job {
	read := func(options aggregate.Options) (*reports.Job, error) {
		p, err := aggregate.Open(files, options)
		if err != nil {
			return nil, err
		}
		return reports.SummarizeJob(p)
	}
	// Looking for damage reads a profile twice, so it waits until there is some.
	job, fault := read(aggregate.Options{MixJobs: true})
	if fault == nil {
		return job
	}
	named := false
	skipped := func(fault error) { named = true; unreadable(fault) }
	job, err := read(aggregate.Options{MixJobs: true, SkipDamaged: true, Skipped: skipped})
	if err != nil && !named {
		unreadable(fault)
	}
	return job
}

// maxReaders bounds the memory in use, as each reader can hold a large job.
const maxReaders = 4

// inParallel returns the results that are not nil, in the order of the items.
func inParallel[Item, Result any](items []Item, work func(Item) *Result) []*Result {
	results := make([]*Result, len(items))
	var readers errgroup.Group
	readers.SetLimit(min(runtime.GOMAXPROCS(0), maxReaders))
	for i, item := range items {
		readers.Go(func() error {
			results[i] = work(item)
			return nil
		})
	}
	_ = readers.Wait() // None fails.
	return slices.DeleteFunc(results, func(result *Result) bool { return result == nil })
}

// userNames asks getent, because a cluster's users are in LDAP, which a static Go program cannot look into. A user
// that this host does not know keeps the number.
func userNames(jobs []*recording) map[int]string {
	names := map[int]string{}
	for _, job := range jobs {
		names[job.uid] = strconv.Itoa(job.uid)
	}
	for numbers := range slices.Chunk(slices.Collect(maps.Values(names)), 1000) {
		// getent fails if any number is unknown, and still prints the others.
		entries, _ := exec.Command("getent", append([]string{"passwd", "--"}, numbers...)...).Output()
		for entry := range strings.Lines(string(entries)) {
			if fields := strings.Split(entry, ":"); len(fields) > 2 {
				if uid, err := strconv.Atoi(fields[2]); err == nil {
					names[uid] = fields[0]
				}
			}
		}
	}
	return names
}

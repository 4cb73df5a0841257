package reports

import (
	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/jobs"
)

type (
	// A Job is the few figures of one profile that a list of many jobs needs.
	Job = jobs.Job
	// Jobs is a list of many jobs, which its Write method renders.
	Jobs = jobs.List
	// JobsOptions says how to render Jobs.
	JobsOptions = jobs.Options
)

// SummarizeJob reads a profile. The caller fills in the job's User and Profiles.
func SummarizeJob(p profile.Profile) (*Job, error) {
	d, err := digest.Of(p)
	if err != nil {
		return nil, err
	}
	return jobs.Summarize(p.Headers(), d), nil
}

package names

import (
	"testing"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/records"
)

func TestOnlyTheRuntimesFilesAreHidden(t *testing.T) {
	for name, hidden := range map[string]bool{
		"/proc/self/maps":                        true,
		"/dev/shm/vader_segment.n1.0.1a2b3c.0":   true,
		"/tmp/ompi.n1.1000/pid.77/contact.txt":   true,
		"/tmp/prted.4732/1/pmix-gds-shmem2.data": true,
		"/scratch/c.h5.locktest.3":               true,
		"/etc/localtime":                         true,
		"/home/u/.ncrc":                          true,
		"/processed/run1.h5":                     false,
		"/dev/shm/results.h5":                    false,
		"/scratch/system/proc/out.dat":           false,
		"/scratch/openmpi-5.0/bench/out.h5":      false,
		"/scratch/pmix_study/data":               false,
		"/usr/workspace/u/locale/table.nc":       false,
		"/etc/hostname":                          false,
	} {
		if IsRuntimeFile(name) != hidden {
			t.Errorf("%s is hidden: %v", name, !hidden)
		}
	}
}

func TestObjectsHaveFullPaths(t *testing.T) {
	const group, relative, absolute, linked, unlinked, belowUnknown, lost = 1000, 1001, 1002, 1003, 1004, 1005, 1006
	const dots = 1007
	table := New()
	table.entries = map[uint64]entry{
		group:        {form: records.FormObject, text: "fields/"},
		relative:     {form: records.FormObject, parent: group, text: "./wind"},
		absolute:     {form: records.FormObject, text: "/rain"},
		linked:       {form: records.FormAlias, parent: relative},
		unlinked:     {form: records.FormAlias},
		dots:         {form: records.FormObject, parent: group, text: "..//x"},
		belowUnknown: {form: records.FormObject, parent: records.NameUnknown, text: "x"},
	}
	for id, want := range map[uint64]string{
		records.NameNone: "", relative: "/fields/wind", absolute: "/rain", linked: "/fields/wind",
		unlinked: anonymous, belowUnknown: unnamed + "/x", lost: profile.Folded, dots: "/fields/../x",
	} {
		if got := table.Object(id); got != want {
			t.Errorf("object %d is %q, want %q", id, got, want)
		}
	}
	if table.Missing != 1 {
		t.Errorf("%d names are missing, want 1", table.Missing)
	}
}

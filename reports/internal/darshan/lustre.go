package darshan

import (
	"slices"

	"iotrace/aggregate/profile"
)

// lustreRecords has a record for each POSIX record of a file with a layout.
func (j *job) lustreRecords(emit func([]byte)) {
	for _, u := range j.sorted(posix) {
		if layout := j.files[u.file].Layout; layout != nil {
			for _, r := range u.records(j.ranks) {
				var f fields
				f.counts(int64(recordID(r.file)), int64(r.rank))
				f.lustre(layout)
				emit(f)
			}
		}
	}
}

// lustre leaves out the components that have not been written to, as Darshan does.
func (f *fields) lustre(layout *profile.Layout) {
	// Darshan has the patterns of Lustre's library, which are not those of its file system.
	const onMDT, overstriped, patternOverstriping, poolBytes = 2, 4, 0x200, 16
	components := slices.DeleteFunc(slices.Clone(layout.Components), func(c profile.Component) bool {
		return c.Flags&profile.FlagInit == 0
	})
	var targets []int64
	for _, c := range components {
		targets = append(targets, c.Targets...)
	}
	f.counts(int64(len(components)), int64(len(targets)))
	for _, c := range components {
		pattern := onMDT*flag(c.OnMDT()) + overstriped*flag(c.Pattern&patternOverstriping != 0)
		// A plain layout has no flags.
		flags := int64(c.Flags) * flag(len(layout.Components) > 1)
		// STRIPE_SIZE, STRIPE_COUNT, STRIPE_PATTERN, FLAGS, EXT_START, EXT_END, MIRROR_ID
		f.counts(c.StripeSize, int64(len(c.Targets)), pattern, flags, c.Start, c.End, c.Mirror)
		var pool [poolBytes]byte
		copy(pool[:], clip(word(c.Pool), poolBytes-1))
		*f = append(*f, pool[:]...)
	}
	f.counts(targets...)
}

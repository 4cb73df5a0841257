package digest

import (
	"cmp"
	"maps"
	"slices"

	"iotrace/aggregate/profile"
)

// Striping says where on Lustre the bytes of a file's system calls went.
type Striping struct {
	targets map[int64]*profile.TargetBytes
	// writtenStripes adds up, for each job, the stripes that each of its ranks wrote into.
	writtenStripes map[string]int64
}

// A Target is one OST, or the MDT, of one file system.
type Target struct {
	Mount string
	profile.TargetBytes
	Files int64
}

func (n *names) addPlacements(process *profile.Process, t *tables) {
	for _, placed := range process.Placements {
		file := t.files[placed.File]
		if file.Striping == nil {
			file.Striping = &Striping{map[int64]*profile.TargetBytes{}, map[string]int64{}}
		}
		s := file.Striping
		if process.Rank != profile.NoRank && !process.Helper {
			s.writtenStripes[process.Job] += placed.WrittenStripes
		}
		for _, bytes := range placed.Targets {
			if s.targets[bytes.Target] == nil {
				s.targets[bytes.Target] = &profile.TargetBytes{Target: bytes.Target}
			}
			s.targets[bytes.Target].Read += bytes.Read
			s.targets[bytes.Target].Written += bytes.Written
		}
	}
}

// addLayout keeps, of several nodes' views, the one in which most of the file had its targets.
func (f *File) addLayout(described *profile.File) {
	if IsFolded(f.Name) {
		f.Layout = nil
	} else if described.Layout != nil && (f.Layout == nil || described.Layout.Stripes() > f.Layout.Stripes()) {
		f.Layout, f.BlockSize = described.Layout, described.BlockSize
	}
}

// Targets lists the bytes in the order of the targets' indexes. The Striping may be nil.
func (s *Striping) Targets() (list []profile.TargetBytes) {
	if s != nil {
		for _, index := range slices.Sorted(maps.Keys(s.targets)) {
			list = append(list, *s.targets[index])
		}
	}
	return list
}

// WrittenStripes counts each stripe once for each rank that wrote into it, in the job where that gives most.
func (s *Striping) WrittenStripes() (most int64) {
	if s != nil {
		for _, stripes := range s.writtenStripes {
			most = max(most, stripes)
		}
	}
	return most
}

// Unplaced is what the system calls moved on Lustre without a known target, as for a file that was deleted at once.
func (f *File) Unplaced() (bytes int64) {
	if !profile.IsLustre(f.FSType) && f.Layout == nil && f.Striping == nil {
		return 0
	}
	for _, call := range f.Calls {
		if call.Path.Layer == profile.LayerPOSIX && call.Path.IsTransfer() {
			bytes += call.Bytes
		}
	}
	for _, target := range f.Striping.Targets() {
		bytes -= target.Read + target.Written
	}
	return max(bytes, 0)
}

// Targets adds up the files, and has the target with most bytes first.
func (d *Digest) Targets() (targets []*Target, unplaced int64) {
	type key struct {
		mount string
		index int64
	}
	byKey := map[key]*Target{}
	for _, file := range d.Files {
		unplaced += file.Unplaced()
		for _, bytes := range file.Striping.Targets() {
			target := byKey[key{file.Mount, bytes.Target}]
			if target == nil {
				target = &Target{Mount: file.Mount, TargetBytes: profile.TargetBytes{Target: bytes.Target}}
				byKey[key{file.Mount, bytes.Target}], targets = target, append(targets, target)
			}
			target.Read, target.Written = target.Read+bytes.Read, target.Written+bytes.Written
			target.Files += file.Count()
		}
	}
	slices.SortFunc(targets, func(a, b *Target) int {
		return cmp.Or(cmp.Compare(b.Read+b.Written, a.Read+a.Written), cmp.Compare(a.Mount, b.Mount),
			cmp.Compare(a.Target, b.Target))
	})
	return targets, unplaced
}

package digest

import (
	"cmp"
	"hash/maphash"
	"maps"
	"math/bits"
	"path"
	"slices"

	"iotrace/aggregate/profile"
)

// A digest holds baseCalls Calls, and callsPerRank more for each rank up to mostCalls. The files that do not fit are
// added up for each of mostFolders folders, and the datasets for each file.
const (
	baseCalls, callsPerRank, mostCalls = 65_536, 32, 400_000
	mostFolders                        = 1024
)

// IsFolded is true for a name that stands for many, as "/data/(other)" does.
func IsFolded(name string) bool { return path.Base(name) == profile.Folded }

// folding bounds a digest's memory.
type folding struct {
	limit int
	// full is true once names have been folded, and sealed once the last part is in.
	full, sealed bool
	folders      map[string]string
	// counted holds a hash of each name that was folded, so that a file which several nodes used counts once.
	counted map[uint64]struct{}
	seed    maphash.Seed
}

func newFolding(ranks int) folding {
	return folding{
		limit: min(baseCalls+callsPerRank*ranks, mostCalls), folders: map[string]string{},
		counted: map[uint64]struct{}{}, seed: maphash.MakeSeed(),
	}
}

// choose returns nil if all of a part's names fit. Otherwise it returns the pairs of file and object that took longest.
func (n *names) choose(part *profile.Part) map[[2]int32]bool {
	if n.full {
		return map[[2]int32]bool{}
	}
	rows := 0
	for i := range part.Processes {
		rows += len(part.Processes[i].Rows) + part.Processes[i].Packed.Len()
	}
	if n.sealed || len(n.calls)+rows <= n.limit {
		return nil
	}
	type weight struct {
		time int64
		// paths has a bit for each call path, or for several if there are many.
		paths uint64
	}
	weights := map[[2]int32]weight{}
	for i := range part.Processes {
		for row := range part.Processes[i].AllRows() {
			pair := [2]int32{row.File, row.Object}
			weights[pair] = weight{weights[pair].time + row.SelfTime, weights[pair].paths | 1<<(row.Path%64)}
		}
	}
	kept, room := map[[2]int32]bool{}, n.limit-len(n.calls)
	for _, pair := range slices.SortedFunc(maps.Keys(weights), func(a, b [2]int32) int {
		return cmp.Or(cmp.Compare(weights[b].time, weights[a].time), slices.Compare(a[:], b[:]))
	}) {
		if !n.knows(part.Files[pair[0]].Name, part.Objects[pair[1]]) {
			room -= bits.OnesCount64(weights[pair].paths)
		}
		if room < 0 {
			n.full = true
			return kept
		}
		kept[pair] = true
	}
	return nil
}

func (n *names) knows(fileName, objectName string) bool {
	file := n.files[fileName]
	id, known := n.objects[objectName]
	return file != nil && (objectName == "" || known && n.datasets[[2]int32{file.id, id}] != nil)
}

func (f *folding) foldedName(name string) string {
	folder := path.Dir(name)
	if f.folders[folder] == "" && len(f.folders) < mostFolders {
		f.folders[folder] = path.Join(folder, profile.Folded)
	}
	return cmp.Or(f.folders[folder], profile.Folded)
}

// countFolded adds one of a part's files to those that a folded file stands for.
func (f *folding) countFolded(folded *File, part *profile.Part, index int32) {
	switch original := &part.Files[index]; {
	case f.sealed:
	case IsFolded(original.Name):
		folded.FoldedFiles += original.FoldedFiles
	default:
		hash := maphash.String(f.seed, original.Name)
		if _, seen := f.counted[hash]; !seen {
			f.counted[hash] = struct{}{}
			folded.FoldedFiles++
		}
	}
}

// Count is the number of files that this one stands for.
func (f *File) Count() int64 { return max(f.FoldedFiles, 1) }

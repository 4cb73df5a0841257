package digest

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"
)

const (
	// leastFiles of one kind make a group, and leastFolders side by side make one pattern. So do two that are numbered.
	leastFiles   = 10
	leastFolders = 3
	// Software names the group of the files that hold a program's own code and settings.
	Software = "(modules and settings)"
)

// A Group is one file, or many that are alike. Its Usage has no Calls and no Spread.
type Group struct {
	// Name is the file's, a pattern such as /data/*/*.npy, or Software.
	Name string
	// Files has the longest time first.
	Files []*File
	// Count is their number, with all that a folded name stands for.
	Count int64
	Usage
}

// A pattern stands for the files with one extension that lie depth folders beneath a folder.
type pattern struct {
	folder, extension string
	depth             int
}

// Groups is the groups of all files, which it works out once.
func (d *Digest) Groups() []*Group {
	if d.groups == nil {
		d.groups = Groups(d.Files)
	}
	return d.groups
}

// Groups folds files by folder and extension. Each file is in one group, and the longest time comes first.
func Groups(files []*File) []*Group {
	var groups []*Group
	var software []*File
	byPattern := map[pattern][]*File{}
	for _, file := range files {
		if !slices.ContainsFunc(file.Calls, func(call *Call) bool { return !call.IsSoftware() }) {
			software = append(software, file)
		} else {
			key := pattern{folder: path.Dir(file.Name), extension: extension(file.Name)}
			byPattern[key] = append(byPattern[key], file)
		}
	}
	if len(software) > 0 {
		groups = append(groups, groupOf(Software, software))
	}
	for depth := 0; joinFolders(byPattern, depth); {
		depth++
	}
	for key, alike := range byPattern {
		alike, apart := withoutOutliers(alike)
		if len(alike) >= leastFiles {
			groups = append(groups, groupOf(key.name(alike), alike))
		} else {
			apart = append(apart, alike...)
		}
		for _, file := range apart {
			groups = append(groups, groupOf(file.Name, []*File{file}))
		}
	}
	slices.SortFunc(groups, func(a, b *Group) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Name, b.Name))
	})
	return groups
}

// extension leaves out one that only counts, as in out.0017.
func extension(name string) string {
	if ending := path.Ext(name); strings.Trim(ending, ".0123456789") != "" {
		return ending
	}
	return ""
}

// joinFolders joins the patterns of a depth whose folders stand side by side, and says whether there were any.
func joinFolders(byPattern map[pattern][]*File, depth int) (joined bool) {
	siblings := map[pattern][]pattern{}
	for key := range byPattern {
		if parent := path.Dir(key.folder); key.depth == depth && len(parent) > 1 {
			wider := pattern{parent, key.extension, depth + 1}
			siblings[wider] = append(siblings[wider], key)
		}
	}
	maps.DeleteFunc(siblings, func(_ pattern, keys []pattern) bool {
		return len(keys) < leastFolders &&
			(len(keys) == 1 || withoutDigits(keys[0].folder) != withoutDigits(keys[1].folder))
	})
	for wider, keys := range siblings {
		for _, key := range keys {
			byPattern[wider] = append(byPattern[wider], byPattern[key]...)
			delete(byPattern, key)
		}
	}
	return len(siblings) > 0
}

func withoutDigits(name string) string {
	return strings.Join(strings.FieldsFunc(name, unicode.IsDigit), "")
}

// withoutOutliers sets apart the files that have a quarter of all the bytes, as a checkpoint has among small outputs.
func withoutOutliers(files []*File) (alike, apart []*File) {
	var bytes int64
	for _, file := range files {
		bytes += file.Read + file.Written
	}
	for _, file := range files {
		if file.Read+file.Written > bytes/4 {
			apart = append(apart, file)
		} else {
			alike = append(alike, file)
		}
	}
	return alike, apart
}

// name keeps the word with which all the files' names begin, as in /run/step_*.h5.
func (p pattern) name(files []*File) string {
	const shortestWord = 3
	word := strings.TrimSuffix(path.Base(files[0].Name), p.extension)
	if digit := strings.IndexAny(word, "0123456789"); digit >= 0 {
		word = word[:digit]
	}
	differs := func(file *File) bool { return !strings.HasPrefix(path.Base(file.Name), word) }
	if len(word) < shortestWord || slices.ContainsFunc(files, differs) {
		word = ""
	}
	return path.Join(p.folder, strings.Repeat("*/", p.depth), word+"*"+p.extension)
}

func groupOf(name string, files []*File) *Group {
	slices.SortFunc(files, compareFiles)
	g := &Group{Name: name, Files: files}
	var all Union
	for _, file := range files {
		busy, _ := file.intervals.Result()
		all.Add(busy)
		g.Add(file.Traffic)
		g.Count += file.Count()
		g.Time, g.Busy, g.BusyDoubt = g.Time+file.Time, max(g.Busy, file.Busy), g.BusyDoubt+file.BusyDoubt
		g.Estimated = g.Estimated || file.Estimated
	}
	busy, doubt := all.Result()
	g.Busy, g.BusyDoubt = max(g.Busy, busy.Total()), g.BusyDoubt+doubt
	return g
}

func compareFiles(a, b *File) int {
	return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Name, b.Name))
}

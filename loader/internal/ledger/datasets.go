package ledger

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"iotrace/aggregate/profile"
	"iotrace/internal/linux"
	"iotrace/loader/internal/objects"
)

const (
	// A node describes its mostDatasets costliest datasets, in at most mostDataFiles files.
	mostDatasets  = 256
	mostDataFiles = 32
	// describingTime bounds the wait for a slow file system.
	describingTime = 2 * time.Second
	// A file that changed more than clockSlack after the last traced call on it may hold other datasets by now.
	clockSlack = 2 * time.Second
)

// A dataFile is one whose datasets are worth describing.
type dataFile struct {
	name string
	// datasets has the costliest first.
	datasets []string
	lastUse  time.Time
}

// describeDatasets reads from the files how the costliest datasets are stored. What it cannot read stays unknown.
func (l *Ledger) describeDatasets(part *profile.Part, changes map[int32]change) (all []profile.Dataset) {
	files := costliestDatasets(part, l.outdatedNames(part, changes))
	if len(files) == 0 {
		return nil
	}
	deadline := time.Now().Add(describingTime)
	described := make(chan []profile.Dataset, len(files))
	go l.options.AsUser(func() {
		defer close(described)
		for _, file := range files {
			if time.Now().Before(deadline) {
				described <- file.describe(deadline)
			}
		}
	})
	for timeout := time.After(describingTime + describingTime/10); ; {
		select {
		case datasets, more := <-described:
			if all = append(all, datasets...); !more {
				return all
			}
		case <-timeout:
			return all
		}
	}
}

// outdatedNames gives the names that were used before their file was replaced, or before a rename took them away or
// gave them to another dataset. What the file has under such a name now is not what those calls used.
func (l *Ledger) outdatedNames(part *profile.Part, changes map[int32]change) map[datasetName]bool {
	renamed, outdated := map[datasetName]int64{}, map[datasetName]bool{}
	for row := range rowsOf(part) {
		family := part.Functions[part.Paths[row.Path].Function].Family
		if family == "H5Lmove" || strings.HasSuffix(family, "_rename_var") {
			name := nameOf(part, rowKey{file: row.File, object: row.Object})
			renamed[name] = max(renamed[name], row.Last)
		}
	}
	for row := range rowsOf(part) {
		if !part.Paths[row.Path].Data {
			continue
		}
		name, replaced := nameOf(part, rowKey{file: row.File, object: row.Object}), changes[row.File].replaced
		if row.First < renamed[name] || replaced > 0 && row.First < l.since(replaced) {
			outdated[name] = true
		}
	}
	return outdated
}

func costliestDatasets(part *profile.Part, outdated map[datasetName]bool) (files []*dataFile) {
	type place struct{ file, object int32 }
	times, lastUse := map[place]int64{}, make([]int64, len(part.Files))
	for row := range rowsOf(part) {
		if lastUse[row.File] = max(lastUse[row.File], row.Last); part.Paths[row.Path].Data && row.Object != 0 {
			times[place{row.File, row.Object}] += row.Time
		}
	}
	if len(times) == 0 {
		return nil
	}
	places := slices.SortedFunc(maps.Keys(times), func(a, b place) int { return cmp.Compare(times[b], times[a]) })
	byName := map[string]*dataFile{}
	for _, at := range places[:min(len(places), mostDatasets)] {
		name, object := part.Files[at.file].Name, part.Objects[at.object]
		if !strings.HasPrefix(name, "/") || !strings.HasPrefix(object, "/") || outdated[datasetName{name, object}] {
			continue
		}
		file := byName[name]
		if file == nil {
			file = &dataFile{name: name}
			byName[name], files = file, append(files, file)
		}
		if !slices.Contains(file.datasets, object) {
			file.datasets = append(file.datasets, object)
		}
	}
	for i, last := range lastUse {
		moment := time.Unix(0, part.Start+last)
		if file := byName[part.Files[i].Name]; file != nil && moment.After(file.lastUse) {
			file.lastUse = moment
		}
	}
	return files[:min(len(files), mostDataFiles)]
}

func (f *dataFile) describe(deadline time.Time) []profile.Dataset {
	file, before, err := linux.OpenRegular(f.name)
	if err != nil {
		return nil
	}
	defer file.Close()
	modified := time.Unix(before.Mtim.Unix())
	if modified.After(f.lastUse.Add(clockSlack)) {
		return nil
	}
	datasets := objects.Describe(file, f.datasets, deadline)
	if after, err := file.Stat(); err != nil || !after.ModTime().Equal(modified) {
		return nil
	}
	for i := range datasets {
		datasets[i].File = f.name
	}
	return datasets
}

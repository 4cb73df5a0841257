package aggregate

import (
	"cmp"
	"iter"
	"path"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
)

// A sharedFile is a name that one job opened with MPI-IO.
type sharedFile struct{ job, name string }

// renames holds those of all parts by their old names, each list in order. Their times are on the run's clock.
type renames map[string][]profile.Rename

// followRenames gives a file that ranks on several nodes have shared its final name in all their parts. Only if there
// is a rename does it read the profile, to find out when the files were opened.
func followRenames(p profile.Profile) (profile.Profile, error) {
	headers, all := p.Headers(), renames{}
	for _, header := range headers {
		for _, rename := range header.Renames {
			rename.Time += header.Start + header.ClockOffset
			all[rename.From] = append(all[rename.From], rename)
		}
	}
	if len(all) == 0 || len(headers) == 1 || headers[0].Run != headers[len(headers)-1].Run {
		return p, nil
	}
	for _, list := range all {
		slices.SortFunc(list, func(a, b profile.Rename) int { return cmp.Compare(a.Time, b.Time) })
	}
	opened := map[sharedFile]profile.Span{}
	for part, err := range p.Parts() {
		if err != nil {
			return nil, err
		}
		all.noteOpens(part, opened)
	}
	final := map[sharedFile]string{}
	for file, span := range opened {
		final[file] = all.finalName(file.name, span)
	}
	return renamed{p, final}, nil
}

// noteOpens extends the span from the end of a file's first open to that of its last, if the file may be renamed.
func (all renames) noteOpens(part *profile.Part, opened map[sharedFile]profile.Span) {
	shift := part.Start + part.ClockOffset
	for i := range part.Processes {
		for row := range part.Processes[i].AllRows() {
			called := &part.Functions[part.Paths[row.Path].Function]
			if called.Layer != profile.LayerMPIIO || called.Op != profile.OpOpen || row.Calls == row.Errors {
				continue
			}
			file := sharedFile{part.Processes[i].Job, part.Files[row.File].Name}
			if len(all.next(file.name, 0)) == 0 {
				continue
			}
			span := profile.Span{Start: shift + min(row.First+row.Slowest, row.Last), End: shift + row.Last}
			if known, ok := opened[file]; ok {
				span = profile.Span{Start: min(span.Start, known.Start), End: max(span.End, known.End)}
			}
			opened[file] = span
		}
	}
}

// finalName keeps a name that stands for several files in turn, unless all of them got the same new name.
func (all renames) finalName(name string, opened profile.Span) string {
	for since := opened.Start; ; {
		later := all.next(name, since)
		at := slices.IndexFunc(later, func(r profile.Rename) bool {
			return r.Time >= opened.End || r.To != later[0].To
		})
		if at < 0 || later[at].To != later[0].To {
			return name
		}
		name, since = later[at].To+strings.TrimPrefix(name, later[at].From), later[at].Time+1
	}
}

// next returns the renames from a moment on of whichever was renamed first: a name, or one of its folders.
func (all renames) next(name string, since int64) (later []profile.Rename) {
	for ; len(name) > 1 && path.IsAbs(name); name = path.Dir(name) {
		at := slices.IndexFunc(all[name], func(r profile.Rename) bool { return r.Time >= since })
		if at >= 0 && (later == nil || all[name][at].Time < later[0].Time) {
			later = all[name][at:]
		}
	}
	return later
}

// renamed is a profile in which some files have other names.
type renamed struct {
	profile.Profile
	final map[sharedFile]string
}

func (r renamed) Parts() iter.Seq2[*profile.Part, error] {
	return func(yield func(*profile.Part, error) bool) {
		for part, err := range r.Profile.Parts() {
			for i := 0; err == nil && i < len(part.Files); i++ {
				// The part of a node holds one job.
				if file := &part.Files[i]; len(part.Jobs) == 1 {
					file.Name = cmp.Or(r.final[sharedFile{part.Jobs[0].ID, file.Name}], file.Name)
				}
			}
			if !yield(part, err) {
				return
			}
		}
	}
}

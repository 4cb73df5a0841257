package findings

import (
	"fmt"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

const (
	// manyOpens is how often one rank opens one file.
	manyOpens = 20
	// A run may move less than smallFile bytes at each opening of manyFiles files, and of filesPerRank for each rank.
	smallFile    = 128 * kib
	manyFiles    = 500
	filesPerRank = 20
)

func manySmallFiles(r *run) {
	small := map[string]bool{}
	var files []*digest.File
	var count, allOpens int64
	atLeast := ""
	for _, file := range r.Files {
		var opens int64
		for _, c := range file.Calls {
			if !c.Outside && !c.IsSoftware() && onWholeFile(c) && c.Path.Op != profile.OpClose {
				opens += c.Calls - c.Errors
			}
		}
		if file.Exact() && file.Read+file.Written < opens*smallFile {
			small[file.Name], files = true, append(files, file)
			count, allOpens = count+file.Count(), allOpens+opens
			if digest.IsFolded(file.Name) && file.FoldedFiles == 0 {
				atLeast = "at least "
			}
		}
	}
	e := r.gather(func(c *digest.Call) bool { return small[c.File] && c.Path.OutermostIO() })
	if count < int64(max(manyFiles, filesPerRank*len(r.Ranks))) || !r.matters(e) {
		return
	}
	var moved digest.Traffic
	for _, file := range files {
		moved.Add(file.Traffic)
	}
	each := "for each"
	if allOpens > count {
		each = "for each of the " + text.Count(allOpens) + " openings"
	}
	evidence := fmt.Sprintf("The program opened %s%s files, and moved %s %s on average.", atLeast, text.Count(count),
		text.Bytes((moved.Read+moved.Written)/allOpens), each)
	largest := slices.MaxFunc(digest.Groups(files), func(a, b *digest.Group) int { return int(a.Count - b.Count) })
	switch {
	case largest.Count == count:
		evidence += fmt.Sprintf(" They are %s.", largest.Name)
	case largest.Count > 1:
		evidence += fmt.Sprintf(" %s of them are %s.", text.Count(largest.Count), largest.Name)
	}
	// One slow call on one file must not pick the function that is named.
	e.focus(byStake)
	e.main = nil
	r.explain(e, Finding{
		ID: "many-small-files", Title: "The data is in many small files", Text: evidence,
		Advice: cure("Put the records into one large file or a few, keep those open, and move many records in each "+
			"call.") + " Each file costs an open and a close, which a parallel file system serves slowly.",
	})
}

func repeatedOpen(r *run) {
	opens := r.gather(func(c *digest.Call) bool {
		return onWholeFile(c) && c.Path.Op != profile.OpClose && perRank(c.Calls-c.Errors, c) >= manyOpens
	})
	reopened := map[string]int64{}
	for _, c := range opens.calls {
		reopened[c.File] += c.Calls - c.Errors
	}
	// The few small calls between an opening and its close find no buffer or cache, so they are part of the fault.
	follows := func(c *digest.Call) bool {
		return c.Path.OutermostIO() && 2*c.Calls >= reopened[c.File] && c.Calls < splitFactor*reopened[c.File] &&
			c.Bytes/c.Calls < sieveBuffer && c.FormattingTime == 0 && c.Path.Op != profile.OpSync
	}
	e := r.weigh(func(c *digest.Call) bool { return reopened[c.File] > 0 && (onWholeFile(c) || follows(c)) }, r.busy)
	if !r.matters(e) {
		return
	}
	e.lead = opens.lead
	where := ""
	if e.lead.Spread.Ranks > 1 {
		where = " on each rank that used it"
	}
	if len(reopened) > 1 {
		where += fmt.Sprintf(". The cost covers all %s files that were opened %d times or more",
			text.Count(len(reopened)), manyOpens)
	}
	r.explain(e, Finding{
		ID: "repeated-open", Title: "A file is opened and closed again and again",
		Text: fmt.Sprintf("%s opened the file %s times%s.",
			e.caller(), text.Count(perRank(e.lead.Calls-e.lead.Errors, e.lead)), where),
		Site:   siteOf(r.Digest, opens.calls),
		Advice: r.reopeningAdvice(e.lead),
	})
}

// reopeningAdvice must not lose what the opening itself does: it can empty the file, and it goes back to the start.
func (r *run) reopeningAdvice(open *digest.Call) string {
	var reads, writes digest.Counters
	for _, c := range r.files[open.File].Calls {
		if isSystemRead(c.Path) {
			reads.Add(&c.Counters)
		} else if isSystemWrite(c.Path) {
			writes.Add(&c.Counters)
		}
	}
	// Without the system calls, no offsets are known.
	isRepeated := func(c *digest.Counters) bool { return c.Bytes >= 2*max(c.EndOffset, 1) }
	isWritten := r.files[open.File].Writes > 0
	if open.Path.Op == profile.OpCreate ||
		!open.Path.IsLibrary() && (isRepeated(&writes) || isWritten && writes.Calls == 0) {
		return "The file is written anew each time, so it cannot simply stay open. " +
			cure("Write it at fewer of the steps.")
	}
	advice := cure("Move %s and its close out of the loop, and keep the handle.", r.callerOf(open))
	if !open.Path.IsLibrary() && (isRepeated(&reads) || !isWritten && reads.Calls == 0) {
		advice += " Each opening went back to the start of the file, so seek there in its place."
	}
	return advice + " If another process uses the file meanwhile, the reopening is needed, so only do it less often."
}

// onWholeFile is true for the program's own opens and closes of a named file.
func onWholeFile(c *digest.Call) bool {
	p := c.Path
	return (p.Op == profile.OpOpen || p.Op == profile.OpCreate || p.Op == profile.OpClose) && p.OutermostIO() &&
		c.File != "" && c.Object == "" &&
		(p.Layer != profile.LayerHDF5 || strings.HasPrefix(p.Family, "H5F"))
}

package findings

import (
	"fmt"
	"math/bits"
	"path"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

// The cures of these rules change a layout and not the program. So they leave their calls to the later rules too.
const (
	// A file is large if largeShared bytes of it moved, and one target had oneTargetShare of them.
	largeShared    = 32 * mib
	oneTargetShare = 0.9
	// Advice gives each stripe at least bytesPerStripe, and stops where a file's width begins to cost.
	bytesPerStripe = 8 * mib
	mostStripes    = 64
	// manyWide files each have wideStripes or more, and fit into a quarter of those.
	manyWide    = 20
	wideStripes = 4
	// Stripes are shared if they have manyWriters ranks on average, over manyStripeWrites writes.
	manyWriters      = 1.5
	manyStripeWrites = 16
)

func isSystemTransfer(p *digest.Path) bool { return isSystemRead(p) || isSystemWrite(p) }

// systemCalls adds up the ranks' calls on a file that match.
func systemCalls(file *digest.File, matches func(*digest.Path) bool) (sum digest.Counters) {
	for _, c := range file.Calls {
		if !c.Outside && matches(c.Path) {
			sum.Add(&c.Counters)
		}
	}
	return sum
}

// striped returns the names of the files with a layout that match.
func (r *run) striped(matches func(*digest.File) bool) map[string]bool {
	names := map[string]bool{}
	for _, file := range r.Files {
		if file.Layout != nil && matches(file) {
			names[file.Name] = true
		}
	}
	return names
}

// movers is the largest number of ranks that moved a file's data through one call path. It is more than the number
// that made system calls where a few aggregators work for all.
func movers(file *digest.File) (ranks int) {
	for _, c := range file.Calls {
		if c.Path.IsDataTransfer() {
			ranks = max(ranks, c.Spread.Ranks)
		}
	}
	return ranks
}

func busiestTarget(file *digest.File) (busiest profile.TargetBytes) {
	for _, target := range file.Striping.Targets() {
		if target.Read+target.Written > busiest.Read+busiest.Written {
			busiest = target
		}
	}
	return busiest
}

// setstripe is the command for the folder in which a file is made.
func setstripe(file string, options ...string) string {
	return text.Command(slices.Concat([]string{"lfs", "setstripe"}, options, []string{path.Dir(file)}))
}

func usesMPIIO(c *digest.Call) bool {
	return c.Path.Ancestor(func(p *digest.Path) bool { return p.Layer == profile.LayerMPIIO }) != nil
}

func singleStripe(r *run) {
	narrow := r.striped(func(file *digest.File) bool {
		moved, target := systemCalls(file, isSystemTransfer), busiestTarget(file)
		last, _ := file.Layout.At(moved.EndOffset - 1)
		return movers(file) > 1 && min(moved.Bytes, moved.EndOffset) >= largeShared && meanSize(&moved) >= smallSize &&
			last != nil && len(last.Targets) == 1 && ratio(target.Read+target.Written, moved.Bytes) >= oneTargetShare
	})
	e := r.gather(func(c *digest.Call) bool {
		return narrow[c.File] && (isSystemTransfer(c.Path) || isSystemCall(c.Path) && c.Path.Op == profile.OpSync)
	})
	if !r.matters(e) {
		return
	}
	file := r.files[e.lead.File]
	moved, target := systemCalls(file, isSystemTransfer), busiestTarget(file)
	count := fmt.Sprint(min(int64(max(movers(file), wideStripes)), moved.EndOffset/bytesPerStripe, mostStripes))
	advice := cure("Spread the file over more targets: %s",
		text.Command([]string{"lfs", "migrate", "-c", count, file.Name}))
	if moved.Written > 0 {
		advice = cure("Remove the old file, as it keeps its layout. Then run this before the job: %s",
			setstripe(file.Name, "-c", count))
	}
	r.report(e, Finding{
		ID: "single-stripe", Title: "A large shared file lies on one Lustre target", Advice: advice,
		Text: fmt.Sprintf("%s ranks moved %s of this file, which has one stripe. OST %d served %s of that.%s",
			text.Count(movers(file)), text.Bytes(moved.Bytes), target.Target,
			text.Percent(target.Read+target.Written, moved.Bytes), alike(narrow)),
	})
}

// alike says how many files the cost covers.
func alike(files map[string]bool) string {
	if len(files) < 2 {
		return ""
	}
	return fmt.Sprintf(" The cost covers all %s files with this fault.", text.Count(len(files)))
}

func wideStripesOfSmallFiles(r *run) {
	var bytes, objects int64
	wide := r.striped(func(file *digest.File) bool {
		moved := systemCalls(file, isSystemTransfer)
		first, _ := file.Layout.At(0)
		// Of a file that was only read, the size is known only if a read met its end.
		if first == nil || len(first.Targets) < wideStripes || moved.Written == 0 && moved.Asked <= moved.Bytes ||
			moved.EndOffset > first.StripeSize*int64(len(first.Targets)/wideStripes) {
			return false
		}
		bytes, objects = bytes+moved.EndOffset, objects+int64(len(first.Targets))
		return true
	})
	// Creating, closing, removing and asking for the size involve every target.
	e := r.gather(func(c *digest.Call) bool {
		return wide[c.File] && isSystemCall(c.Path) && !isSystemTransfer(c.Path)
	})
	if len(wide) < manyWide || !r.matters(e) {
		return
	}
	files := int64(len(wide))
	advice := cure("Give each file one stripe. Remove the old files, and before the job run: %s",
		setstripe(e.lead.File, "-c", "1"))
	if r.files[e.lead.File].Written == 0 {
		advice = cure("Give each file one stripe, with lfs migrate -c 1 FILE, and for new files run: %s",
			setstripe(e.lead.File, "-c", "1"))
	}
	r.report(e, Finding{
		ID: "wide-stripes", Title: "Small files are spread over many Lustre targets", Advice: advice,
		Text: fmt.Sprintf("%s files of %s on average have %s stripes each, so most of their targets hold nothing.",
			text.Count(files), text.Bytes(bytes/files), text.Count(objects/files)),
	})
}

// writersPerStripe is a lower bound, as it counts the stripes that nobody wrote too.
func writersPerStripe(file *digest.File) float64 {
	end := systemCalls(file, isSystemWrite).EndOffset
	var stripes int64
	for offset := int64(0); offset < end; {
		c, _ := file.Layout.At(offset)
		if c == nil {
			return 0
		}
		last := end
		if c.End >= 0 {
			last = min(last, c.End)
		}
		stripes, offset = stripes+(last-1)/c.StripeSize-offset/c.StripeSize+1, last
	}
	return ratio(file.Striping.WrittenStripes(), stripes)
}

// sharedStripes leaves the writes that are as large as a stripe to misalignedAccess.
func sharedStripes(r *run) {
	shared := r.striped(func(file *digest.File) bool { return writersPerStripe(file) >= manyWriters })
	e := r.gather(func(c *digest.Call) bool {
		return shared[c.File] && isSystemWrite(c.Path) && !c.Path.IsMetadata() && c.Spread.Ranks > 1 &&
			meanSize(&c.Counters) < r.blockOf(c)
	})
	if e.Calls < manyStripeWrites || !r.matters(e) {
		return
	}
	m := e.focus(byStake)
	stripe, size := r.blockOf(m.lead), meanSize(&m.lead.Counters)
	advice := cure("Let each rank write whole stripes: %d bytes at a time, at multiples of that.", stripe)
	if usesMPIIO(m.lead) && !m.lead.Path.InCollective() {
		advice += " " + cure("Or pass all of a rank's pieces in one collective call, on a file that was opened with "+
			"the hint striping_unit=%d.", stripe)
	}
	if size >= profile.SmallestStripe && bits.OnesCount64(uint64(size)) == 1 {
		advice += " " + cure("Or, if the writes start at multiples of their size, make each a stripe. Remove the old "+
			"file, and run: %s", setstripe(m.lead.File, "-S", fmt.Sprint(size/kib, "K")))
	}
	r.report(e, Finding{
		ID: "shared-stripes", Title: "Several ranks write into each Lustre stripe", Advice: advice,
		Text: fmt.Sprintf("%s ranks made %s, and %.1f ranks wrote into each stripe of %s. Lustre passes its lock on a "+
			"stripe back and forth between their nodes.", text.Count(m.lead.Spread.Ranks), m.transfers(""),
			writersPerStripe(r.files[m.lead.File]), text.Bytes(stripe)),
	})
}

// blockOf is the stripe size, or else the block size, where a call's transfers end. It is 0 if that is unknown.
func (r *run) blockOf(c *digest.Call) int64 {
	if file := r.files[c.File]; file != nil {
		return file.BlockAt(max(c.EndOffset-1, 0))
	}
	return 0
}

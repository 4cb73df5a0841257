package profile

import "math"

// These functions define the records of the file format. A new field is one
// more line at the end of its record, and its zero must mean "not recorded".
// Any other change needs a new version. Keep docs/internals/file-format.md in step.

// maxRanks also bounds slots, as readers size tables by both.
const maxRanks = 1 << 24

func rank[T int | int32](c *coder, value *T) { within(c, value, NoRank, maxRanks-1, NoRank) }

func peer(c *coder, value *int32) { within(c, value, NullPeer, maxRanks-1, NoRank) }

func countOrUnknown(c *coder, value *int64) { within(c, value, -1, math.MaxInt64, -1) }

func headerFields(c *coder, h *Header) {
	defer c.finish(c.begin())
	text(c, &h.ID)
	signed(c, &h.Sequence)
	flag(c, &h.Final)
	text(c, &h.Run)
	text(c, &h.Host)
	signed(c, &h.UID)
	list(c, &h.Command, text)
	optional(c, &h.ExitStatus, signed[int])
	text(c, &h.Version)
	text(c, &h.Method)
	list(c, &h.Layers, text)
	signed(c, &h.Start)
	count(c, &h.Duration)
	signed(c, &h.ClockOffset)
	countOrUnknown(c, &h.ClockUncertainty)
	list(c, &h.Jobs, jobFields)
	list(c, &h.Warnings, warningFields)
	count(c, &h.CallCost)
	count(c, &h.SyscallCost)
	count(c, &h.MessageSlotBytes)
	flag(c, &h.HasEvents)
	signed(c, &h.Revision)
	text(c, &h.Engine)
	text(c, &h.MPIIO)
	list(c, &h.Renames, renameFields)
	text(c, &h.SchedulerJob)
}

func jobFields(c *coder, j *Job) {
	defer c.finish(c.begin())
	text(c, &j.ID)
	within(c, &j.Size, 0, maxRanks, 0)
	list(c, &j.Ranks, func(c *coder, r *int) { within(c, r, 0, maxRanks-1, 0) })
	count(c, &j.Start)
}

func renameFields(c *coder, r *Rename) {
	defer c.finish(c.begin())
	text(c, &r.From)
	text(c, &r.To)
	signed(c, &r.Time)
}

func warningFields(c *coder, w *Warning) {
	defer c.finish(c.begin())
	text(c, &w.Text)
	flag(c, &w.Incomplete)
}

func bodyFields(c *coder, p *Part) {
	defer c.finish(c.begin())
	list(c, &p.Functions, functionFields)
	list(c, &p.Paths, pathFields)
	list(c, &p.Files, fileFields)
	list(c, &p.Objects, text)
	list(c, &p.Processes, processFields)
	list(c, &p.Datasets, datasetFields)
	list(c, &p.Sites, siteFields)
}

func functionFields(c *coder, f *Function) {
	defer c.finish(c.begin())
	text(c, &f.Name)
	text(c, &f.Family)
	text(c, &f.Layer)
	text(c, &f.Op)
	flag(c, &f.Collective)
}

func pathFields(c *coder, p *Path) {
	defer c.finish(c.begin())
	signed(c, &p.Parent)
	signed(c, &p.Function)
	flag(c, &p.Data)
}

func fileFields(c *coder, f *File) {
	defer c.finish(c.begin())
	text(c, &f.Name)
	text(c, &f.Mount)
	text(c, &f.FSType)
	count(c, &f.BlockSize)
	count(c, &f.FoldedFiles)
	optional(c, &f.Layout, layoutFields)
}

func processFields(c *coder, p *Process) {
	defer c.finish(c.begin())
	signed(c, &p.PID)
	text(c, &p.Program)
	text(c, &p.Job)
	rank(c, &p.Rank)
	flag(c, &p.Helper)
	signed(c, &p.Start)
	signed(c, &p.End)
	signed(c, &p.Signal)
	spanFields(c, &p.Init)
	spanFields(c, &p.Finalize)
	count(c, &p.Overhead)
	list(c, &p.Threads, threadFields)
	count(c, &p.CPUTime)
	rowsFields(c, p)
	list(c, &p.InFlight, openCallFields)
	count(c, &p.BinWidth)
	binsFields(c, p)
	list(c, &p.Sends, sendsFields)
	list(c, &p.MessageSizes, slotFields)
	list(c, &p.Groups, groupFields)
	intervalsFields(c, &p.Busy)
	list(c, &p.Uses, useFields)
	signed(c, &p.Parent)
	list(c, &p.SiteTimes, siteTimeFields)
	list(c, &p.Patterns, patternFields)
	list(c, &p.Placements, placementFields)
	signed(c, &p.ScriptOf)
}

func useFields(c *coder, u *Use) {
	defer c.finish(c.begin())
	signed(c, &u.File)
	signed(c, &u.Object)
	intervalsFields(c, &u.Busy)
}

// intervalsFields codes each moment as its distance from the one before, which takes half the room.
func intervalsFields(c *coder, intervals *Intervals) {
	var end int64
	list(c, (*[]Interval)(intervals), func(c *coder, i *Interval) {
		defer c.finish(c.begin())
		gap, length := i.Start-end, i.End-i.Start
		signed(c, &gap)
		count(c, &length)
		count(c, &i.Busy)
		if end += gap + length; c.decoding {
			i.Start, i.End = end-length, end
		}
	})
}

func spanFields(c *coder, s *Span) {
	defer c.finish(c.begin())
	signed(c, &s.Start)
	signed(c, &s.End)
}

func threadFields(c *coder, t *Thread) {
	defer c.finish(c.begin())
	signed(c, &t.TID)
	count(c, &t.IOTime)
	count(c, &t.MPITime)
	count(c, &t.ComputeCPU)
}

func rowFields(c *coder, r *Row) {
	defer c.finishNumbers(c.begin())
	signed(c, &r.Path)
	signed(c, &r.File)
	signed(c, &r.Object)
	counts(c, &r.Calls, &r.Errors, &r.Time, &r.SelfTime, &r.Slowest)
	signed(c, &r.First)
	signed(c, &r.Last)
	signed(c, &r.StartSum)
	counts(c, &r.Bytes, &r.UnknownSizes)
	histogram(c, r.Sizes[:])
	histogram(c, r.Latencies[:])
	counts(c, &r.Sequential, &r.Consecutive, &r.Aligned, &r.EndOffset, &r.CollectiveAsked, &r.CollectiveRefused)
	unsigned(c, &r.RefusalCauses)
	flag(c, &r.Estimated)
	flag(c, &r.Untimed)
	counts(c, &r.Asked, &r.Written, &r.Overhead, &r.Selected, &r.Selections,
		&r.FilterTime, &r.ConversionTime, &r.SelectionTime, &r.FormattingTime)
}

func openCallFields(c *coder, o *OpenCall) {
	defer c.finish(c.begin())
	signed(c, &o.TID)
	signed(c, &o.Path)
	signed(c, &o.File)
	signed(c, &o.Object)
	signed(c, &o.Start)
	siteFields(c, &o.Site)
}

func binFields(c *coder, b *Bin) {
	defer c.finish(c.begin())
	count(c, &b.Time)
	count(c, &b.Read)
	count(c, &b.Written)
	count(c, &b.ReadTime)
	count(c, &b.WriteTime)
}

func sendsFields(c *coder, s *Sends) {
	defer c.finish(c.begin())
	unsigned(c, &s.Group)
	peer(c, &s.Peer)
	count(c, &s.Messages)
	count(c, &s.Bytes)
	count(c, &s.Smallest)
	count(c, &s.Largest)
	count(c, &s.UnknownSizes)
	signed(c, &s.First)
	signed(c, &s.Last)
}

func slotFields(c *coder, s *Slot) {
	defer c.finish(c.begin())
	within(c, &s.Index, 0, maxRanks-1, 0)
	count(c, &s.Count)
}

func groupFields(c *coder, g *Group) {
	defer c.finish(c.begin())
	unsigned(c, &g.ID)
	unsigned(c, &g.Parent)
	text(c, &g.Kind)
	signed(c, &g.Key)
	list(c, &g.Numbers, signed[int32])
}

// eventFields takes a Start that is relative to the event before.
func eventFields(c *coder, e *Event) {
	defer c.finish(c.begin())
	signed(c, &e.Process)
	signed(c, &e.TID)
	signed(c, &e.Path)
	signed(c, &e.File)
	signed(c, &e.Object)
	signed(c, &e.Start)
	count(c, &e.Duration)
	count(c, &e.SelfTime)
	countOrUnknown(c, &e.Bytes)
	signed(c, &e.Offset)
	flag(c, &e.Failed)
	unsigned(c, &e.Group)
	peer(c, &e.Peer)
	signed(c, &e.Tag)
	peer(c, &e.Source)
	unsigned(c, &e.Request)
	countOrUnknown(c, &e.Asked)
	count(c, &e.Written)
}

func skippedFields(c *coder, sentences *[]string) {
	defer c.finish(c.begin())
	list(c, sentences, text)
}

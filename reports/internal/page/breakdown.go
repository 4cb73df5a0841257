package page

import (
	"cmp"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

// WhereTimeWent divides the time of the I/O calls.
func (p *Page) WhereTimeWent() string {
	b := p.Breakdown()
	if !p.Traced(profile.LayerPOSIX) || b.Total() == 0 {
		return ""
	}
	type part struct {
		name string
		time int64
	}
	rest := "work in the libraries"
	if b.Library() > b.Other {
		rest = "other " + rest
	}
	parts := []part{
		{"the kernel", b.Kernel}, {"locks", b.Locks}, {"communicating with or waiting for other ranks", b.Ranks},
		{"filters such as compression", b.Filters}, {"converting values", b.Conversion},
		{"building selections", b.Selections}, {"formatting or parsing text", b.Formatting}, {rest, b.Other},
	}
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(b.time, a.time) })
	var shares []string
	for _, part := range parts {
		if part.time >= b.Total()/50 {
			shares = append(shares, Mark(p.Estimated, text.Percent(part.time, b.Total()))+" to "+part.name)
		}
	}
	if last := len(shares) - 1; last > 0 {
		shares = append(shares[:last-1], shares[last-1]+" and "+shares[last])
	}
	opening := "Of the time in I/O calls, "
	if slices.ContainsFunc(p.InFlight, func(call digest.InFlight) bool { return call.Path.IsIO() }) {
		opening = "Of the time in the I/O calls that returned, "
	}
	return opening + strings.Replace(strings.Join(shares, ", "), " to ", " went to ", 1) + "."
}

// Unmeasured says what the engine could not tell of this run, and how to learn it.
func Unmeasured(d *digest.Digest) string {
	// A buffered stream goes to the kernel in pieces of 4 or 8 KiB.
	const leastBuffer, mostBuffer, manyBuffers = 4000, 8200, 100
	if d.MeasuresLibraryWork {
		return ""
	}
	var buffers int64
	for _, call := range d.Calls {
		switch path, size := call.Path, call.Bytes/max(call.Calls, 1); {
		case path.Layer == profile.LayerHDF5 && digest.Selects(path.Function):
			return "With --engine inprocess, iotrace can tell more about the time in HDF5."
		case path.OutermostIO() && (path.Name == "read" || strings.HasPrefix(path.Name, "write")) &&
			size >= leastBuffer && size <= mostBuffer && !call.IsSoftware():
			buffers += call.Calls
		}
	}
	if buffers >= manyBuffers && d.Total.Compute > d.Total.IO {
		return "Formatting text may count as compute here. To see it, link the program dynamically and use " +
			"--engine inprocess."
	}
	return ""
}

// StorageBandwidth writes that of a file's or dataset's system calls alone, if libraries took most of its time.
func StorageBandwidth(u *digest.Usage, b digest.Breakdown) string {
	if _, known := u.Bandwidth(); !known || b.Kernel == 0 || 2*b.Library() <= b.Total() {
		return ""
	}
	// Threads and ranks are taken to overlap in the kernel as much as they do in all their calls.
	time := max(int64(float64(u.Busy)*float64(b.Kernel)/float64(b.Total())), 1)
	return Mark(u.BusyEstimated() || u.Approximate || u.Time > u.Busy+u.Busy/10, text.Rate(u.Read+u.Written, time))
}

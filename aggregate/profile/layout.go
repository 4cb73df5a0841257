package profile

import (
	"iter"
	"strings"
)

// A Layout says how Lustre spreads a file over its storage targets. A plain layout has one component.
type Layout struct{ Components []Component }

// A Component stripes one range of a file.
type Component struct {
	// End is -1 for the end of the file.
	Start, End int64
	StripeSize int64
	// StripeCount is as it was asked for until the component has its targets: 0 for the default, and -1 for all.
	StripeCount int64
	// Targets has the index of each stripe's OST. It is empty until the component is written to, and on the MDT.
	Targets []int64
	Pool    string
	// Mirror is 0 in a file without mirrors.
	Mirror int64
	// Pattern and Flags are Lustre's lmm_pattern and lcme_flags. A plain layout has only the flag FlagInit.
	Pattern, Flags uint32
}

// The bits of Component.Pattern and Component.Flags that iotrace acts on.
const (
	PatternMDT = 0x100
	FlagStale  = 0x01
	FlagInit   = 0x10
	FlagParity = 0x80
)

// SmallestStripe is Lustre's lower limit on a stripe's size.
const SmallestStripe = 64 << 10

// MDT stands in place of an OST's index for data that lies on the metadata server.
const MDT = -1

// A Placement says where the bytes went that a process's system calls moved on one file with a Layout.
// It leaves out the bytes whose target is not known.
type Placement struct {
	File    int32
	Targets []TargetBytes
	// WrittenStripes counts the different stripe-sized pieces of the file that the process wrote into, or fewer.
	WrittenStripes int64
}

// TargetBytes are those of one OST, or of the MDT.
type TargetBytes struct{ Target, Read, Written int64 }

// IsLustre is true for Lustre's File.FSType, and for that of a FUSE file system that goes by its name.
func IsLustre(fsType string) bool { return strings.TrimPrefix(fsType, "fuse.") == "lustre" }

// OnMDT is true if the component's data lies on the metadata server.
func (c *Component) OnMDT() bool { return c.Pattern&PatternMDT != 0 }

// HoldsData is false for parity, and for a mirror that is out of date.
func (c *Component) HoldsData() bool {
	return c.Flags&(FlagStale|FlagParity) == 0 && c.StripeSize >= SmallestStripe
}

// Stripes counts those that have their targets, which grows as a composite file is written. The Layout may be nil.
func (l *Layout) Stripes() (count int) {
	if l != nil {
		for i := range l.Components {
			count += len(l.Components[i].Targets)
		}
	}
	return count
}

// At returns the first component that holds the data at an offset, or nil, and whether no other mirror holds it too.
func (l *Layout) At(offset int64) (found *Component, isOnly bool) {
	for i := range l.Components {
		if c := &l.Components[i]; c.HoldsData() && offset >= c.Start && (offset < c.End || c.End < 0) {
			if found != nil {
				return found, false
			}
			found = c
		}
	}
	return found, found != nil
}

// A Piece is the part of a transfer that lies in one stripe.
type Piece struct {
	// Stripe is the offset at which that stripe starts.
	Stripe, Bytes int64
	// Target is an OST's index or MDT, if HasTarget.
	Target    int64
	HasTarget bool
}

// Pieces cuts a transfer at the stripes' edges. It stops where no component holds the data.
func (l *Layout) Pieces(offset, bytes int64) iter.Seq[Piece] {
	return func(yield func(Piece) bool) {
		for offset, bytes := offset, bytes; bytes > 0; {
			c, isOnly := l.At(offset)
			if c == nil {
				return
			}
			// Lustre counts stripes from the start of the file, not of the component.
			within := offset % c.StripeSize
			piece := Piece{Stripe: max(offset-within, c.Start), Bytes: min(bytes, c.StripeSize-within), Target: MDT}
			if c.End >= 0 {
				piece.Bytes = min(piece.Bytes, c.End-offset)
			}
			if piece.HasTarget = isOnly && (c.OnMDT() || len(c.Targets) > 0); len(c.Targets) > 0 {
				piece.Target = c.Targets[offset/c.StripeSize%int64(len(c.Targets))]
			}
			if !yield(piece) {
				return
			}
			offset, bytes = offset+piece.Bytes, bytes-piece.Bytes
		}
	}
}

// BlockAt is the unit by which a transfer at an offset is judged to be aligned: its stripe, or else the block size.
func (f *File) BlockAt(offset int64) int64 {
	if f.Layout != nil {
		if c, _ := f.Layout.At(offset); c != nil {
			return c.StripeSize
		}
	}
	return f.BlockSize
}

// IsAligned is true if a transfer at an offset counts in Row.Aligned.
func (f *File) IsAligned(offset int64) bool {
	block := f.BlockAt(offset)
	return block > 0 && offset%block == 0
}

func layoutFields(c *coder, l *Layout) {
	defer c.finish(c.begin())
	list(c, &l.Components, componentFields)
}

func componentFields(c *coder, m *Component) {
	defer c.finish(c.begin())
	count(c, &m.Start)
	countOrUnknown(c, &m.End)
	count(c, &m.StripeSize)
	signed(c, &m.StripeCount)
	list(c, &m.Targets, count)
	text(c, &m.Pool)
	count(c, &m.Mirror)
	unsigned(c, &m.Pattern)
	unsigned(c, &m.Flags)
}

func placementFields(c *coder, p *Placement) {
	defer c.finish(c.begin())
	signed(c, &p.File)
	list(c, &p.Targets, func(c *coder, t *TargetBytes) {
		defer c.finish(c.begin())
		countOrUnknown(c, &t.Target)
		count(c, &t.Read)
		count(c, &t.Written)
	})
	count(c, &p.WrittenStripes)
}

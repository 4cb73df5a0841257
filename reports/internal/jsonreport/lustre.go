package jsonreport

import (
	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

type fileStripes struct {
	Layout        []component   `json:"layout"`
	Targets       []targetBytes `json:"targets"`
	UnplacedBytes int64         `json:"unplaced_bytes"`
}

type component struct {
	Start       int64   `json:"start"`
	End         *int64  `json:"end"`
	StripeSize  int64   `json:"stripe_size"`
	StripeCount int64   `json:"stripe_count"`
	Targets     []int64 `json:"targets"`
	Pool        string  `json:"pool,omitempty"`
	Mirror      int64   `json:"mirror,omitempty"`
	OnMDT       bool    `json:"on_mdt,omitempty"`
	Stale       bool    `json:"stale,omitempty"`
}

type targetBytes struct {
	// Target is null for the MDT.
	Target       *int64 `json:"target"`
	ReadBytes    int64  `json:"read_bytes"`
	WrittenBytes int64  `json:"written_bytes"`
}

type target struct {
	Mount string `json:"mount"`
	targetBytes
	Files int64 `json:"files"`
}

func stripesOf(f *digest.File) *fileStripes {
	s := &fileStripes{Targets: each(f.Striping.Targets(), targetBytesOf), UnplacedBytes: f.Unplaced()}
	if f.Layout != nil {
		s.Layout = each(f.Layout.Components, componentOf)
	} else if len(s.Targets) == 0 {
		return nil
	}
	return s
}

func componentOf(c profile.Component) component {
	return component{
		c.Start, orNull(c.End >= 0, c.End), c.StripeSize, c.StripeCount, append([]int64{}, c.Targets...),
		text.Valid(c.Pool), c.Mirror, c.OnMDT(), c.Flags&profile.FlagStale != 0,
	}
}

func targetBytesOf(t profile.TargetBytes) targetBytes {
	return targetBytes{orNull(t.Target != profile.MDT, t.Target), t.Read, t.Written}
}

func writeTargets(s *stream, d *digest.Digest) {
	if targets, _ := d.Targets(); len(targets) > 0 {
		listOf(s, "lustre_targets", targets, func(t *digest.Target) target {
			return target{text.Valid(t.Mount), targetBytesOf(t.TargetBytes), t.Files}
		})
	}
}

package jsonreport

import (
	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

type breakdown struct {
	Kernel     float64  `json:"kernel_seconds"`
	Locks      float64  `json:"lock_seconds"`
	Ranks      float64  `json:"other_ranks_seconds"`
	Filters    *float64 `json:"filter_seconds"`
	Conversion *float64 `json:"conversion_seconds"`
	Selections *float64 `json:"selection_seconds"`
	Formatting *float64 `json:"formatting_seconds"`
	Other      float64  `json:"other_library_seconds"`
}

func breakdownOf(d *digest.Digest, b digest.Breakdown) breakdown {
	work := func(layer string, time int64) *float64 {
		return orNull(time > 0 || d.MeasuresLibraryWork && d.Traced(layer), text.Seconds(time))
	}
	return breakdown{
		Kernel: text.Seconds(b.Kernel), Locks: text.Seconds(b.Locks), Ranks: text.Seconds(b.Ranks),
		Filters: work(profile.LayerHDF5, b.Filters), Conversion: work(profile.LayerHDF5, b.Conversion),
		Selections: work(profile.LayerHDF5, b.Selections), Formatting: work(profile.LayerStdio, b.Formatting),
		Other: text.Seconds(b.Other),
	}
}

// work has the parts of a row's own time that were measured.
type work struct {
	Filters    float64 `json:"filter_seconds,omitzero"`
	Conversion float64 `json:"conversion_seconds,omitzero"`
	Selections float64 `json:"selection_seconds,omitzero"`
	Formatting float64 `json:"formatting_seconds,omitzero"`
}

func workOf(row *profile.Row) work {
	return work{
		text.Seconds(row.FilterTime), text.Seconds(row.ConversionTime), text.Seconds(row.SelectionTime),
		text.Seconds(row.FormattingTime),
	}
}

// evidence is what files and datasets have beyond their totals.
type evidence struct {
	Breakdown breakdown `json:"time_breakdown"`
	Patterns  []pattern `json:"access"`
}

func evidenceOf(d *digest.Digest, u *digest.Usage) evidence {
	return evidence{breakdownOf(d, u.Breakdown()), each(u.Patterns, patternOf)}
}

type pattern struct {
	Layer         string      `json:"layer"`
	Operation     string      `json:"operation"`
	Calls         int64       `json:"calls"`
	Sizes         []frequency `json:"sizes"`
	Strides       []frequency `json:"strides"`
	RepeatedBytes *int64      `json:"repeated_bytes"`
	Partial       bool        `json:"partial"`
}

type frequency struct {
	Bytes int64 `json:"bytes"`
	Calls int64 `json:"calls"`
}

func patternOf(p profile.Pattern) pattern {
	const most = 4
	common := func(list []profile.Frequency) []frequency {
		return each(list[:min(len(list), most)], func(f profile.Frequency) frequency {
			return frequency{f.Value, f.Count}
		})
	}
	converted := pattern{
		Layer: text.Valid(p.Layer), Operation: text.Valid(p.Op), Calls: p.Transfers, Sizes: common(p.Sizes),
		Partial: p.Partial,
	}
	if p.Layer == profile.LayerPOSIX {
		converted.Strides, converted.RepeatedBytes = common(p.Strides), orNull(p.Repeated > 0 || !p.Partial, p.Repeated)
	}
	return converted
}

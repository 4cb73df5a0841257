package inprocess

import (
	"testing"

	"iotrace/bpf/native"
	"iotrace/loader/internal/records"
)

func TestOnlyCallsThatNeverReturnedMayBeHalfCounted(t *testing.T) {
	row := records.Row{Calls: 10}
	row.Latencies[0] = 7
	for loss, want := range map[int]bool{
		records.LossReturns: true, records.LossUnfinished: true, records.LossEvents: false,
	} {
		p := process{goneAt: 1, segment: &segment{header: &native.Segment{}}}
		p.segment.header.Lost[loss] = 2
		if got := p.isSoundRow(&row); got != want {
			t.Errorf("with two losses of kind %d, a row that lacks three latencies is sound: %v", loss, got)
		}
	}
}

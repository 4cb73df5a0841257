package output

import "testing"

func TestAQuotaKeepsAReserveForTheJob(t *testing.T) {
	const mebibyte, gibibyteOfBlocks = 1 << 20, 1 << 20
	for name, test := range map[string]struct {
		quota
		want bool
	}{
		"no limit":           {quota{usedBytes: 1 << 40}, true},
		"half used":          {quota{hardLimit: gibibyteOfBlocks, usedBytes: 512 * mebibyte}, true},
		"the last tenth":     {quota{hardLimit: gibibyteOfBlocks, usedBytes: 921 * mebibyte}, false},
		"past a soft limit":  {quota{hardLimit: 9 * gibibyteOfBlocks, softLimit: 1, usedBytes: mebibyte}, false},
		"only a soft limit":  {quota{softLimit: gibibyteOfBlocks, usedBytes: 1000 * mebibyte}, false},
		"2 GiB left of much": {quota{hardLimit: 1000 * gibibyteOfBlocks, usedBytes: 998 << 30}, true},
	} {
		if got := test.allowance().keepsReserve(mebibyte, 0); got != test.want {
			t.Errorf("%s: room for 1 MiB is %v", name, got)
		}
	}
}

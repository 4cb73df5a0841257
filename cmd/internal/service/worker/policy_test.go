package worker

import (
	"testing"

	"iotrace/cmd/internal/service/protocol"
)

func TestOnlyTheAdminCanShareProbes(t *testing.T) {
	sharing := Policy{SharesProbes: true}
	for name, test := range map[string]struct {
		policy   Policy
		asked    protocol.Options
		isolated bool
	}{
		"by default":           {Policy{}, protocol.Options{}, true},
		"shared":               {sharing, protocol.Options{Method: "auto"}, false},
		"with a region":        {sharing, protocol.Options{Regions: []string{"malloc"}}, true},
		"with a forced method": {sharing, protocol.Options{Method: "multi"}, true},
		"on request":           {sharing, protocol.Options{Isolate: true}, true},
	} {
		if options, err := test.policy.confine(&test.asked); err != nil || options.Isolate != test.isolated ||
			!options.EndAtPrivilegedExec {
			t.Errorf("%s: got %+v, %v", name, options, err)
		}
	}
}

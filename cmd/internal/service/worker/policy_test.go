package worker

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"iotrace/loader"
)

// Any user can set these. Before a field joins them, see that no value of it can reach another user's files or processes.
var reviewedOptions = strings.Fields("Layers Regions Method SafeReturns Isolate AllFiles MessageSlotBytes MaxRows MaxOverhead EndAtPrivilegedExec")

func TestEveryOptionThatACallerCanSendIsReviewed(t *testing.T) {
	for field := range reflect.TypeFor[loader.Options]().Fields() {
		if field.IsExported() && field.Tag.Get("json") != "-" && !slices.Contains(reviewedOptions, field.Name) {
			t.Errorf("loader.Options.%s reaches the service from any user: bound it in Policy.confine, and list it here", field.Name)
		}
	}
}

func TestOnlyTheAdminCanShareProbes(t *testing.T) {
	sharing := Policy{SharesProbes: true}
	for name, test := range map[string]struct {
		policy   Policy
		asked    loader.Options
		isolated bool
	}{
		"by default":           {Policy{}, loader.Options{}, true},
		"shared":               {sharing, loader.Options{Method: "auto"}, false},
		"with a region":        {sharing, loader.Options{Regions: []string{"malloc"}}, true},
		"with a forced method": {sharing, loader.Options{Method: "multi"}, true},
		"on request":           {sharing, loader.Options{Isolate: true}, true},
	} {
		if options, err := test.policy.confine(&test.asked); err != nil || options.Isolate != test.isolated || !options.EndAtPrivilegedExec {
			t.Errorf("%s: got %+v, %v", name, options, err)
		}
	}
}

package worker

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"iotrace/cmd/internal/service/protocol"
	"iotrace/loader"
)

const maxRegions, maxRegionName, defaultMaxRows = 64, 1024, 1 << 20

// A Policy is what the admin allows each trace.
type Policy struct {
	// Method, unless it is empty, replaces the caller's choice.
	Method        string
	NeedsSysAdmin bool
	// SharesProbes lets library probes that are harmless to bystanders be set node-wide.
	SharesProbes bool
	// MaxRows is 0 for the loader's default.
	MaxRows        uint32
	ReportsMetrics bool
}

// confine returns the options that a caller gets.
func (p Policy) confine(asked *protocol.Options) (options loader.Options, err error) {
	if asked == nil {
		return options, errors.New("the request has no options")
	}
	options = loader.Options{
		Layers: asked.Layers, Regions: asked.Regions, Method: asked.Method,
		SafeReturns: asked.SafeReturns, Isolate: asked.Isolate, AllFiles: asked.AllFiles,
		MessageSlotBytes: asked.MessageSlotBytes, MaxRows: asked.MaxRows, MaxOverhead: asked.MaxOverhead,
	}
	switch limit := cmp.Or(p.MaxRows, defaultMaxRows); {
	case len(options.Regions) > maxRegions, slices.ContainsFunc(options.Regions, func(name string) bool { return len(name) > maxRegionName }):
		return options, fmt.Errorf("the service takes up to %d regions of %d bytes each; use a pattern with *", maxRegions, maxRegionName)
	case options.MaxRows > limit:
		return options, fmt.Errorf("the service allows up to %d rows; lower --max-rows, or ask an admin to raise its own", limit)
	case options.MessageSlotBytes < 0, options.MaxOverhead < 0, options.MaxOverhead > 1:
		return options, errors.New("--bytes-per-slot and --max-overhead cannot be negative, nor the latter over 100%")
	}
	forcesMethod := options.Method != "" && options.Method != "auto"
	options.Isolate = options.Isolate || !p.SharesProbes || len(options.Regions) > 0 || forcesMethod
	options.Method, options.MaxRows = cmp.Or(p.Method, options.Method), cmp.Or(options.MaxRows, p.MaxRows)
	options.EndAtPrivilegedExec, options.AsUser = true, asUser
	return options, nil
}

package loader

import (
	"fmt"
	"os"

	"iotrace/loader/internal/calibrate"
	"iotrace/loader/internal/records"
)

// calibrate fails only if the overhead must be bounded. Otherwise the report says that it is unknown.
func (t *Tracer) calibrate(bench *calibrate.Bench) error {
	const ownFunction = 2
	site := records.Site{Function: ownFunction, Kind: records.SiteEntry}
	pid := 0
	if t.options.Isolate {
		pid = os.Getpid()
	}
	whileTraced := func(work func()) error { return t.kernel.WhileTraced(work, t.ledger.Names.Add) }
	costs, links, err := bench.Measure(t.kernel.Attacher, pid, site.Cookie(), whileTraced)
	t.guardian.Discard(links)
	t.header.CallCost, t.header.SyscallCost = costs.Call, costs.Syscall
	if t.options.MaxOverhead == 0 {
		return nil
	}
	if err != nil {
		return fmt.Errorf("measure the cost of a probe: %w; leave out --max-overhead", err)
	}
	t.governor = newGovernor(t)
	return t.kernel.SetBudget(t.governor.budget)
}

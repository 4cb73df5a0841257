package findings

import (
	"fmt"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

// manyOpens is how often one rank opens one file.
const manyOpens = 20

func repeatedOpen(r *run) {
	opens := r.gather(func(c *digest.Call) bool {
		return onWholeFile(c) && c.Path.Op != profile.OpClose && perRank(c.Calls-c.Errors, c) >= manyOpens
	})
	reopened := map[string]bool{}
	for _, c := range opens.calls {
		reopened[c.File] = true
	}
	e := r.weigh(func(c *digest.Call) bool { return onWholeFile(c) && reopened[c.File] }, r.busy)
	if !r.matters(e) {
		return
	}
	e.lead = opens.lead
	r.explain(e, Finding{
		ID: "repeated-open", Title: "A file is opened and closed again and again",
		Text: fmt.Sprintf("%s opened the file %s times on each rank that used it.",
			e.caller(), text.Count(perRank(e.lead.Calls-e.lead.Errors, e.lead))),
		Advice: fmt.Sprintf("Move %s and its close out of the loop, and keep the handle.", e.caller()),
	})
}

// onWholeFile is true for the program's own opens and closes of a named file.
func onWholeFile(c *digest.Call) bool {
	p := c.Path
	return (p.Op == profile.OpOpen || p.Op == profile.OpCreate || p.Op == profile.OpClose) && p.OutermostIO() &&
		c.File != "" && c.File != profile.Folded && c.Object == "" &&
		(p.Layer != profile.LayerHDF5 || strings.HasPrefix(p.Family, "H5F"))
}

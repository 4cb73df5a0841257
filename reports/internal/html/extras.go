package html

import (
	"encoding/json"

	"iotrace/reports/internal/digest"
)

// An extra is a name that has no place of its own. It keeps its totals for the whole run, so that it can still be
// found and sorted, at a tenth of the memory of a name with cells.
type extra struct {
	extraKey
	calls     int64
	estimated bool
	usage
}

// An extraKey has the place that adds up the name with others, such as "(90 more files)".
type extraKey struct {
	place int
	name  string
}

type extras struct {
	list  []*extra
	byKey map[extraKey]*extra
	// isFull is true once a name has been left out.
	isFull bool
}

// addExtras counts a row for its file and its dataset, if these are among the names that a place adds up.
func (g *grid) addExtras(row *digest.Row, key cellKey) {
	at := int(key.place)
	if at == none {
		return
	}
	var calls int64
	if key.path != none && g.calls.paths[key.path].Kind != "" {
		calls = row.Calls
	}
	add := func(name string, time int64, moved digest.Traffic) {
		if e := g.extraFor(extraKey{at, name}); e != nil {
			e.plus(time, moved)
			e.calls, e.estimated = e.calls+calls, e.estimated || row.Estimated
		}
	}
	if p := &g.names.places[at]; p.Kind == datasetKind {
		if p.Cut > 0 {
			time, moved := row.Call.OnDataset(&row.Counters)
			add(row.Part.Objects[row.Object], time, moved)
		}
		at = p.Parent
	}
	if g.names.places[at].Cut > 0 {
		time, moved := row.Call.OnFile(&row.Counters)
		add(row.Part.Files[row.File].Name, time, moved)
	}
}

// extraFor returns nil past the limit, and for names that the tracer has folded.
func (g *grid) extraFor(key extraKey) *extra {
	all := &g.extras
	e := all.byKey[key]
	switch {
	case e != nil:
	case digest.IsFolded(key.name) || len(all.list) >= g.most.extras:
		all.isFull = true
	default:
		e = &extra{extraKey: key}
		all.byKey[key], all.list = e, append(all.list, e)
	}
	return e
}

// MarshalJSON gives a PackedExtra.
func (e *extra) MarshalJSON() ([]byte, error) {
	return json.Marshal([]any{e.place, name(e.name), e.calls, e.estimated, e.packed()})
}

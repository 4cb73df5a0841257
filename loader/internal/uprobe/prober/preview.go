package prober

import (
	"errors"
	"os"
	"slices"

	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/uprobe/attach"
	"iotrace/symbols"
)

// Preview lists, by file, the sites that Prepare would probe. It needs no kernel.
func Preview(tables *engine.Tables, command, env []string) (map[string][]attach.Site, error) {
	p := New(Settings{Tables: tables})
	paths, _ := engine.Predict(command, env, false)
	byFile := map[string][]attach.Site{}
	for _, path := range paths {
		handle, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		plan, err := symbols.Scan(handle, p.request())
		if err := errors.Join(err, handle.Close()); err != nil {
			return nil, err
		}
		groups := p.sites(&file{plan: plan})
		if sites := slices.Concat(groups[permanent], groups[transferModes]); len(sites) > 0 {
			byFile[path] = sites
		}
	}
	return byFile, nil
}

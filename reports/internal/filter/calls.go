package filter

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
)

const wholeRun = "; each rank's time split and timeline still cover all its calls"

var layers = append(profile.IOLayers[:], profile.LayerMPI, profile.LayerRegion)

// Layers keeps the calls of some layers. Their paths still name the calls around them.
func Layers(p profile.Profile, names []string) (profile.Profile, error) {
	headers := p.Headers()
	for _, name := range names {
		if !slices.Contains(layers, name) {
			return nil, fmt.Errorf("unknown layer %q: use one of %s", name, strings.Join(layers, ", "))
		}
		traced := func(header profile.Header) bool { return slices.Contains(header.Layers, name) }
		if !slices.ContainsFunc(headers, traced) && name != profile.LayerRegion {
			return nil, fmt.Errorf("the %s layer was not traced: trace again with it in --layers", name)
		}
	}
	return filtered{
		whole: p,
		note:  "only the calls of " + strings.Join(names, ", ") + " are shown" + wholeRun,
		header: func(header *profile.Header) {
			// The time split still sets communication apart.
			header.Layers = where(header.Layers, func(layer string) bool {
				return layer == profile.LayerMPI || slices.Contains(names, layer)
			})
		},
		part: func(part *profile.Part) error {
			kept := make([]bool, len(part.Paths))
			for i, path := range part.Paths {
				kept[i] = slices.Contains(names, part.Functions[path.Function].Layer)
			}
			keepCalls(part, slices.Contains(names, profile.LayerMPI), func(path, _ int32) bool { return kept[path] })
			return nil
		},
	}, nil
}

// Files keeps the calls on the files that match any pattern.
func Files(p profile.Profile, patterns []string) (profile.Profile, error) {
	if err := requireMatches(p, patterns); err != nil {
		return nil, err
	}
	return filtered{
		whole: p,
		note:  "only the calls on " + strings.Join(patterns, ", ") + " are shown" + wholeRun,
		part: func(part *profile.Part) error {
			kept := make([]bool, len(part.Files))
			for i, file := range part.Files {
				kept[i] = slices.ContainsFunc(patterns, func(pattern string) bool {
					return matches(pattern, file.Name)
				})
			}
			keepCalls(part, false, func(_, file int32) bool { return kept[file] })
			return nil
		},
	}, nil
}

func requireMatches(p profile.Profile, patterns []string) error {
	unmatched := slices.Clone(patterns)
	for part, err := range p.Parts() {
		if err != nil {
			return err
		}
		unmatched = slices.DeleteFunc(unmatched, func(pattern string) bool {
			return slices.ContainsFunc(part.Files, func(file profile.File) bool { return matches(pattern, file.Name) })
		})
		if len(unmatched) == 0 {
			return nil
		}
	}
	return fmt.Errorf("no file in the profile matches %q: --format csv lists the names", unmatched[0])
}

// matches takes a name or a glob. An absolute one selects a file or all that is
// in a folder, and a relative one is compared with the end of the name.
func matches(pattern, name string) bool {
	pattern = path.Clean(pattern)
	words, count := strings.Split(name, "/"), strings.Count(pattern, "/")+1
	switch {
	case name == "" || count > len(words):
		return false
	case pattern == "/":
		return true
	case path.IsAbs(pattern):
		words = words[:count]
	default:
		words = words[len(words)-count:]
	}
	name = strings.Join(words, "/")
	// What is no valid glob can still be a name.
	matched, _ := path.Match(pattern, name)
	return matched || pattern == name
}

type fileLayer struct {
	file  int32
	layer string
}

func keepCalls(part *profile.Part, messages bool, keep func(path, file int32) bool) {
	for i := range part.Processes {
		process := &part.Processes[i]
		var kept profile.Process
		keptLayers := map[fileLayer]bool{}
		for row := range process.AllRows() {
			switch {
			case !keep(row.Path, row.File):
				continue
			case len(kept.Rows) < profile.UnpackedRows:
				kept.Rows = append(kept.Rows, *row)
			default:
				kept.Packed.Add(row)
			}
			if len(process.Patterns) > 0 {
				keptLayers[fileLayer{row.File, part.Functions[part.Paths[row.Path].Function].Layer}] = true
			}
		}
		process.Rows, process.Packed = kept.Rows, kept.Packed
		process.InFlight = where(process.InFlight, func(open profile.OpenCall) bool {
			return keep(open.Path, open.File)
		})
		process.Patterns = where(process.Patterns, func(pattern profile.Pattern) bool {
			return keptLayers[fileLayer{pattern.File, pattern.Layer}]
		})
		if !messages {
			process.Sends, process.MessageSizes = nil, nil
		}
	}
	keepEvents(part, func(event *profile.Event) bool { return keep(event.Path, event.File) })
}

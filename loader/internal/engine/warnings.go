package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/symbols"
)

// Warnings say what an engine has missed. Each is a sentence with a %s, and the programs or files that it holds for.
type Warnings map[string]map[string]bool

// Add does nothing for an empty sentence.
func (w Warnings) Add(sentence, name string) {
	const most = 100
	if sentence == "" {
		return
	}
	if w[sentence] == nil && len(w) >= most {
		sentence = "More warnings are left out, on %s."
	}
	if w[sentence] == nil {
		w[sentence] = map[string]bool{}
	}
	w[sentence][cmp.Or(name, "a process")] = true
}

// AddForFile takes warnings like those of a plan, which call the file "it".
func (w Warnings) AddForFile(file string, warnings ...string) {
	for _, warning := range warnings {
		w.Add("%s: "+strings.ReplaceAll(warning, "%", "%%")+".", file)
	}
}

// Sentences fills in the names.
func (w Warnings) Sentences() (sentences []profile.Warning) {
	for _, sentence := range slices.Sorted(maps.Keys(w)) {
		sentences = append(sentences, profile.Incomplete(sentence, List(slices.Collect(maps.Keys(w[sentence])))))
	}
	return sentences
}

// Unreadable is the plan of a file that could not be scanned.
func Unreadable(cause any) *symbols.Plan {
	warning := fmt.Sprintf("it could not be read (%v), so any library calls in it are missing", cause)
	return &symbols.Plan{Warnings: []string{warning}}
}

// List names a few of many things in a warning.
func List(names []string) string {
	const shown = 3
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

package region

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	maxSuggestions = 5
	shortWord      = 7
	// maxCandidates bounds the demangling spent on suggestions in one file.
	maxCandidates = 200
)

// nearness collects names that resemble a pattern.
type nearness struct {
	// word is the pattern's function name, in lower case and without wildcards.
	word string
	// chunks are parts of word, of which a few typing errors leave one whole.
	chunks     spellings
	candidates int
	distances  map[string]int
}

var nameSyntax = regexp.MustCompile(`[\w.]+`)

func newNearness(pattern string) *nearness {
	word := lastName(pattern)
	n := &nearness{word: strings.ToLower(word), distances: map[string]int{}}
	size := min(len(word), max(2, min((len(word)-1)/2, 5)))
	for _, start := range []int{0, (len(word) - size) / 2, len(word) - size} {
		n.chunks = append(n.chunks, spell(word[start : start+size])[:1]...)
		if chunk := word[start : start+size]; chunk != strings.ToLower(chunk) {
			n.chunks = append(n.chunks, []byte(chunk))
		}
	}
	return n
}

// lastName is flush in io::Writer<int>::flush(bool).
func lastName(name string) string {
	forms := unqualify(name)
	last := forms[len(forms)-1]
	if end := strings.IndexAny(last, "<("); end > 0 {
		last = last[:end]
	}
	return strings.Join(nameSyntax.FindAllString(last, -1), "")
}

// Consider remembers the symbol if it resembles the pattern.
func (p *Pattern) Consider(symbol []byte) {
	n := p.near
	// One error may spoil every chunk of a short word.
	bothShort := len(n.word) <= shortWord && len(symbol) <= len(n.word)+1
	if n.word == "" || n.candidates >= maxCandidates || !bothShort && !n.chunks.occurIn(symbol) ||
		!n.isPlausible(string(symbol)) {
		return
	}
	n.candidates++
	name := Parse(string(symbol))
	if distance, ok := n.distance(lastName(name.Readable)); ok && !name.IsCold && !name.isHelper {
		n.distances[name.Readable] = distance
	}
}

// isPlausible tests the identifiers of a mangled name without demangling it.
// In C++ each follows its length; in a Fortran module the last is what counts.
func (n *nearness) isPlausible(symbol string) bool {
	if !strings.HasPrefix(symbol, "_Z") {
		for _, separator := range []string{"_MOD_", "_mp_"} {
			if _, procedure, ok := strings.Cut(symbol, separator); ok {
				symbol = procedure
			}
		}
		symbol, _, _ = strings.Cut(symbol, ".constprop")
		_, ok := n.distance(strings.TrimSuffix(symbol, "_"))
		return ok
	}
	for at, length := 0, 0; at < len(symbol); at++ {
		if digit := symbol[at] - '0'; digit < 10 && length < len(symbol) {
			length = 10*length + int(digit)
		} else if length > 0 {
			end := min(at+length, len(symbol))
			if _, ok := n.distance(symbol[at:end]); ok {
				return true
			}
			at, length = end-1, 0
		}
	}
	return false
}

func (n *nearness) distance(name string) (int, bool) {
	name = strings.ToLower(name)
	limit, excess := min(1+len(n.word)/4, 4), max(len(name)-len(n.word), len(n.word)-len(name))
	if len(n.word) >= 3 && strings.Contains(name, n.word) ||
		2*len(name) > len(n.word) && strings.Contains(n.word, name) {
		return excess, true
	}
	if excess > limit {
		return 0, false
	}
	distance := levenshtein.ComputeDistance(n.word, name)
	return distance, distance <= limit
}

// Near lists the closest of the considered names first.
func (p *Pattern) Near() []string {
	distances := p.near.distances
	names := slices.SortedFunc(maps.Keys(distances), func(a, b string) int {
		return cmp.Or(cmp.Compare(distances[a], distances[b]), cmp.Compare(a, b))
	})
	return names[:min(len(names), maxSuggestions)]
}

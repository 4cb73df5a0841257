// Package region matches the names that users give to the symbols of C, C++
// and Fortran functions.
package region

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// A Pattern is a function's name, or a glob with *, ? and [...].
type Pattern struct {
	Text string
	// piece is text that every matching symbol holds in one of its spellings.
	// It saves demangling the others.
	piece spellings
	// compact is Text without spaces, which C++ signatures have at will.
	compact      string
	glob, folded *regexp.Regexp
	near         *nearness
}

// spellings are a word as given, and in the cases that Fortran compilers use.
type spellings [][]byte

func spell(word string) spellings {
	all := slices.Compact([]string{strings.ToLower(word), word, strings.ToUpper(word)})
	result := make(spellings, len(all))
	for i, spelling := range all {
		result[i] = []byte(spelling)
	}
	return result
}

func (s spellings) occurIn(symbol []byte) bool {
	return slices.ContainsFunc(s, func(word []byte) bool { return bytes.Contains(symbol, word) })
}

// abbreviated are words of a demangled name that the mangled one may lack.
const abbreviated = "std operator new delete anonymous namespace allocator basic string istream ostream iostream " +
	"char traits lambda unnamed type unsigned signed short int long float double bool void wchar const volatile abi"

var (
	bracketed  = regexp.MustCompile(`\[[^\]]*\]`)
	wordSyntax = regexp.MustCompile(`[A-Za-z][A-Za-z0-9]*`)
)

// NewPattern accepts any text. What is no valid glob matches literally.
func NewPattern(text string) *Pattern {
	p := &Pattern{Text: text, compact: withoutSpaces(text)}
	longest := ""
	for _, word := range wordSyntax.FindAllString(bracketed.ReplaceAllString(text, " "), -1) {
		if len(word) > len(longest) && !strings.Contains(abbreviated, word) {
			longest = word
		}
	}
	p.piece = spell(longest)
	if strings.ContainsAny(text, "*?[") {
		// path.Match would stop a star at the slashes of Go's names.
		expression := "^" + globSyntax.Replace(regexp.QuoteMeta(p.compact)) + "$"
		if _, parameters, ok := strings.Cut(p.compact, "("); ok && parameters != "*)" &&
			!strings.HasPrefix(parameters, "anonymous") {
			// Among parameters, a star is a pointer.
			name := strings.TrimSuffix(p.compact, "("+parameters)
			expression = "^" + globSyntax.Replace(regexp.QuoteMeta(name)) + regexp.QuoteMeta("("+parameters) + "$"
		}
		p.glob, _ = regexp.Compile(expression)
		p.folded, _ = regexp.Compile("(?i)" + expression)
	}
	p.near = newNearness(text)
	return p
}

var globSyntax = strings.NewReplacer(`\*`, ".*", `\?`, ".", `\[\]`, `\[\]`, `\[!`, "[^", `\[\^`, "[^", `\[`, "[",
	`\]`, "]")

func withoutSpaces(text string) string { return strings.ReplaceAll(text, " ", "") }

// MayMatch is a quick test that never refuses a symbol that Matches accepts.
func (p *Pattern) MayMatch(symbol []byte) bool { return p.piece.occurIn(symbol) }

// Matches reports whether the pattern names the function.
func (p *Pattern) Matches(name *Name) bool {
	if name.Symbol == p.Text {
		return true
	}
	if name.isHelper {
		return false
	}
	matches := func(form string) bool { return form == p.compact || p.glob != nil && p.glob.MatchString(form) }
	matchesFolded := func(form string) bool {
		return strings.EqualFold(form, p.compact) || p.folded != nil && p.folded.MatchString(form)
	}
	// A glob such as *Writer* should not match by the type of a parameter.
	wantsSignature := strings.Contains(p.compact, "(")
	return (len(name.plain) == 0 || strings.HasPrefix(p.Text, "_Z")) && matches(name.Origin) ||
		slices.ContainsFunc(name.plain, matches) ||
		wantsSignature && slices.ContainsFunc(name.signatures, matches) ||
		slices.ContainsFunc(name.fortran, matchesFolded)
}

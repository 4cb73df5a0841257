package tests

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

// cureTexts lists every cure that a finding can print, from the rules' source. They are the formats of the calls of
// cure, and the fields of each code.
var cureTexts = sync.OnceValues(func() (texts []string, err error) {
	names, _ := filepath.Glob(testenv.Path("reports/internal/findings/*.go"))
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		for node := range ast.Preorder(file) {
			if call, ok := node.(*ast.CallExpr); ok && isNamed(call.Fun, "cure") {
				texts = append(texts, formatOf(call.Args[0]))
			}
			if code, ok := node.(*ast.CompositeLit); ok && isNamed(code.Type, "code") {
				for _, field := range code.Elts {
					texts = append(texts, formatOf(field.(*ast.KeyValueExpr).Value))
				}
			}
		}
	}
	// A field can hold a variable that a call of cure has set.
	texts = slices.DeleteFunc(texts, func(text string) bool { return strings.Trim(text, ": ") == "%s" })
	slices.Sort(texts)
	return slices.Compact(texts), nil
})

func isNamed(e ast.Expr, name string) bool {
	identifier, ok := e.(*ast.Ident)
	return ok && identifier.Name == name
}

// formatOf gives the text of an expression, with %s for what varies.
func formatOf(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.BasicLit:
		text, _ := strconv.Unquote(e.Value)
		return text
	case *ast.BinaryExpr:
		return formatOf(e.X) + formatOf(e.Y)
	case *ast.CallExpr:
		if function, ok := e.Fun.(*ast.SelectorExpr); ok && function.Sel.Name == "Sprintf" {
			return formatOf(e.Args[0])
		}
	}
	return "%s"
}

// textOf returns the one cure that a test's pattern stands for.
func textOf(t testing.TB, pattern string) string {
	t.Helper()
	texts, err := cureTexts()
	harness.Check(t, err)
	matches := regexp.MustCompile(pattern).MatchString
	texts = slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return !matches(text) })
	if len(texts) != 1 {
		t.Errorf("%#q must match one cure, and matches %q", pattern, texts)
		return ""
	}
	return texts[0]
}

var formatVerb = regexp.MustCompile(`%(\\\[1\\\])?[ds]`)

// expectPrinted checks that some advice holds the whole cure that a pattern stands for, if there is a pattern.
func expectPrinted(t testing.TB, pattern, advice string) {
	t.Helper()
	if pattern == "" {
		return
	}
	text := textOf(t, pattern)
	if !regexp.MustCompile(formatVerb.ReplaceAllString(regexp.QuoteMeta(text), ".*")).MatchString(advice) {
		t.Fatalf("want %q in %q", text, advice)
	}
}

func TestEveryCureIsProved(t *testing.T) {
	var patterns []string
	for _, f := range slices.Concat(allFaults(), condaFaults) {
		patterns = append(patterns, f.cure, f.also)
	}
	for _, f := range stripeFaults {
		patterns = append(patterns, f.cure)
	}
	proved := map[string]bool{}
	for _, pattern := range patterns {
		if pattern != "" {
			proved[textOf(t, pattern)] = true
		}
	}
	texts, _ := cureTexts()
	for _, text := range texts {
		if !proved[text] {
			t.Errorf("no fault is cured with %q", text)
		}
	}
}

package region

import (
	"regexp"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// A Name is a symbol with the forms in which a user may write it.
type Name struct {
	Symbol string
	// Origin is the symbol of the function that the compiler cloned this one
	// from, or else Symbol.
	Origin string
	// Readable is the name in the source, such as io::Writer::flush.
	Readable string
	// IsPart marks the rest of a function whose first tests may be inlined.
	IsPart bool
	// IsCold marks rarely run blocks, which are entered by a jump.
	IsCold bool

	// isHelper marks a thunk or the like, which ends in the real function.
	isHelper                   bool
	plain, signatures, fortran []string
}

var (
	cloneSuffix = regexp.MustCompile(
		`(\.(constprop|isra|part|cold|lto_priv|llvm|__uniq|specialized|localalias)(\.\d+)?)+$`)
	abiTag = regexp.MustCompile(`\[abi:[^\]]*\]`)
	// moduleProcedure covers gfortran, Intel's compilers and flang.
	moduleProcedure = regexp.MustCompile(
		`^(?:__([a-z][a-z0-9_.]*)_MOD_(\w+)|([a-z][a-z0-9_]*)_mp_(\w+)_|_QM([a-z0-9_]+)P(\w+))$`)
	// externalProcedure also covers gfortran's contained procedures, such as step.0.
	externalProcedure = regexp.MustCompile(`^(?:([a-z][a-z0-9_]*?)(?:__?|\.\d+)|_QP(\w+))$`)
)

// Parse takes a symbol without its version.
func Parse(symbol string) *Name {
	suffix := ""
	if strings.Contains(symbol, ".") {
		suffix = cloneSuffix.FindString(symbol)
	}
	origin := strings.TrimSuffix(symbol, suffix)
	n := &Name{
		Symbol: symbol, Origin: origin, Readable: origin,
		IsPart: strings.Contains(suffix, ".part"), IsCold: strings.Contains(suffix, ".cold"),
	}
	if strings.HasPrefix(origin, "_Z") || strings.HasPrefix(origin, "_R") {
		n.demangle()
	} else if match := moduleProcedure.FindStringSubmatch(origin); match != nil {
		module, procedure := match[1]+match[3]+match[5], match[2]+match[4]+match[6]
		n.Readable = module + "::" + procedure
		n.fortran = []string{origin, n.Readable, procedure}
	} else if match := externalProcedure.FindStringSubmatch(origin); match != nil {
		n.Readable = match[1] + match[2]
		n.fortran = []string{origin, n.Readable}
	}
	return n
}

func (n *Name) demangle() {
	// Substitutions let a short symbol stand for a huge name.
	limit := demangle.MaxLength(13)
	text := func(options ...demangle.Option) string {
		return abiTag.ReplaceAllString(demangle.Filter(n.Origin, append(options, limit)...), "")
	}
	full, name := text(), text(demangle.NoParams)
	if full == n.Origin {
		return
	}
	n.Readable = name
	n.isHelper = strings.HasPrefix(n.Origin, "_ZT") || strings.HasPrefix(n.Origin, "_ZG") ||
		strings.Contains(n.Origin, ".")
	if n.isHelper {
		n.Readable = full
	}
	_, parameters, _ := strings.Cut(full, name+"(")
	parameters = "(" + withoutSpaces(parameters)
	n.plain = append(unqualify(name), unqualify(text(demangle.NoParams, demangle.NoTemplateParams))...)
	n.signatures = []string{withoutSpaces(full)}
	for _, form := range n.plain {
		n.signatures = append(n.signatures, form+parameters, form+strings.TrimSuffix(parameters, "const"))
	}
}

// unqualify turns a::b::c into itself, b::c and c.
func unqualify(name string) []string {
	name = withoutSpaces(name)
	forms, depth := []string{name}, 0
	for i := range len(name) {
		switch name[i] {
		case '<', '(':
			depth++
		case '>', ')':
			depth--
		case ':':
			if depth == 0 && i > 0 && name[i-1] == ':' {
				forms = append(forms, name[i+1:])
			}
		}
	}
	return forms
}

// Command generate keeps C and Go from mirroring each other by hand.
//
//	generate header ROW.go OUT.h     the catalog's constants and argument positions, for C
//	generate records OBJECT OUT.go   the BPF object's shared types, for Go
//	generate protocol OBJECT OUT.go  all types of an object, for package native
package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/symbols/catalog"
)

func main() {
	generators := map[string]func(string) ([]byte, error){
		"header": catalogHeader, "records": goRecords, "protocol": goProtocol,
	}
	if len(os.Args) != 4 || generators[os.Args[1]] == nil {
		log.Fatal("usage: generate header|records|protocol INPUT OUTPUT")
	}
	text, err := generators[os.Args[1]](os.Args[2])
	if err == nil {
		err = os.WriteFile(os.Args[3], text, 0o644) //nolint:gosec // Generated source is public.
	}
	if err != nil {
		log.Fatal(err)
	}
}

var wordStart = regexp.MustCompile(`([a-z])([A-Z])|([A-Z])([A-Z][a-z])`)

func snakeCase(name string) string {
	return strings.ToLower(wordStart.ReplaceAllString(name, "${1}${3}_${2}${4}"))
}

func catalogHeader(source string) ([]byte, error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, source, nil, 0)
	if err != nil {
		return nil, err
	}
	checked, err := new(types.Config).Check("catalog", files, []*ast.File{file}, nil)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	out.WriteString("/* Code generated from symbols/catalog and aggregate/profile. DO NOT EDIT. */\n#pragma " +
		"once\n\nenum {\n")
	for _, name := range checked.Scope().Names() {
		if constant, ok := checked.Scope().Lookup(name).(*types.Const); ok {
			fmt.Fprintf(&out, "    %s = %s,\n", strings.ToUpper(snakeCase(name)), constant.Val())
		}
	}
	out.WriteString("};\n\nstruct args {\n")
	args, ok := checked.Scope().Lookup("Args").Type().Underlying().(*types.Struct)
	if !ok {
		return nil, fmt.Errorf("%s: Args is no struct", source)
	}
	for field := range args.Fields() {
		fmt.Fprintf(&out, "    unsigned char %s;\n", snakeCase(field.Name()))
	}
	out.WriteString("};\n\n")
	fmt.Fprintf(&out, "enum { SLOT_COUNT = %d, LAST_LINEAR_SLOT = %d };\n", len(profile.Row{}.Sizes),
		profile.LastLinearSlot)
	for slot := range profile.SizeBounds {
		fmt.Fprintf(&out, "#define SIZE_BOUND_%d %dULL\n", slot, profile.SizeBounds[slot])
		fmt.Fprintf(&out, "#define LATENCY_BOUND_%d %dULL\n", slot, profile.LatencyBounds[slot])
	}
	writeFrequentRows(&out)
	return out.Bytes(), nil
}

// writeFrequentRows writes two macros, which apply another to each row's name and the fields of its struct function.
func writeFrequentRows(out *bytes.Buffer) {
	out.WriteString("\n/* clang-format off */")
	for _, macro := range []string{"FREQUENT_CALLS", "FREQUENT_SYSCALLS"} {
		fmt.Fprintf(out, "\n#define %s(ROW)", macro)
		for _, row := range catalog.Frequent() {
			if (row.Flags&catalog.FlagSyscall != 0) != (macro == "FREQUENT_SYSCALLS") {
				continue
			}
			// The name must be an identifier.
			name, _, _ := strings.Cut(row.Name, "::")
			positions, _ := binary.Append(nil, binary.NativeEndian, row.Args) // Its size is fixed.
			var list []string
			for _, position := range positions {
				list = append(list, strconv.Itoa(int(position)))
			}
			fmt.Fprintf(out, " \\\n    ROW(%s, %#x, %d, %d, %d, %d, %d, {%s})", name, uint64(row.Flags), row.Handles,
				row.Effect, row.Result, row.Size, slices.Max(positions), strings.Join(list, ", "))
		}
		out.WriteString("\n")
	}
}

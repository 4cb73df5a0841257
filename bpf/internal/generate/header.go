package main

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"regexp"
	"strings"

	"iotrace/aggregate/profile"
)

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
	catalog, err := new(types.Config).Check("catalog", files, []*ast.File{file}, nil)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	out.WriteString("/* Code generated from symbols/catalog/row.go and aggregate/profile. DO NOT EDIT. */\n#pragma once\n\nenum {\n")
	for _, name := range catalog.Scope().Names() {
		if constant, ok := catalog.Scope().Lookup(name).(*types.Const); ok {
			fmt.Fprintf(&out, "    %s = %s,\n", strings.ToUpper(snakeCase(name)), constant.Val())
		}
	}
	out.WriteString("};\n\nstruct args {\n")
	args, ok := catalog.Scope().Lookup("Args").Type().Underlying().(*types.Struct)
	if !ok {
		return nil, fmt.Errorf("%s: Args is no struct", source)
	}
	for field := range args.Fields() {
		fmt.Fprintf(&out, "    unsigned char %s;\n", snakeCase(field.Name()))
	}
	out.WriteString("};\n\n")
	fmt.Fprintf(&out, "enum { SLOT_COUNT = %d, LAST_LINEAR_SLOT = %d };\n", len(profile.Row{}.Sizes), profile.LastLinearSlot)
	for slot := range profile.SizeBounds {
		fmt.Fprintf(&out, "#define SIZE_BOUND_%d %dULL\n", slot, profile.SizeBounds[slot])
		fmt.Fprintf(&out, "#define LATENCY_BOUND_%d %dULL\n", slot, profile.LatencyBounds[slot])
	}
	return out.Bytes(), nil
}

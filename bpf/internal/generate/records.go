package main

import (
	"bytes"
	"fmt"
	"go/format"
	"strings"

	"github.com/cilium/ebpf/btf"
)

const (
	sharedStructs = "args function library site call_path row_key interval row interval_note sends_key sends slot_key handle_key handle descriptor event " +
		"file_identity variable frame bin account name_head name_note process_note exec_note group_head mapping_note thread " +
		"budget progress sampled_calls sample"
	sharedEnums = "limit loss abi site_kind name_id group_id name_form note_kind mapping_source frame_state member_flag"
)

func camelCase(name string) string {
	var out strings.Builder
	for word := range strings.SplitSeq(strings.ToLower(name), "_") {
		out.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return out.String()
}

func goRecords(object string) ([]byte, error) {
	spec, err := btf.LoadSpec(object)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	out.WriteString("// Code generated from the BTF of the BPF programs. DO NOT EDIT.\n\n" +
		"package records\n\nimport \"structs\"\n")
	formatter := btf.GoFormatter{Names: map[btf.Type]string{}, Identifier: camelCase}
	for name := range strings.FieldsSeq(sharedStructs) {
		var record *btf.Struct
		if err := spec.TypeByName(name, &record); err != nil {
			return nil, err
		}
		declaration, err := formatter.TypeDeclaration(camelCase(name), record)
		if err != nil {
			return nil, err
		}
		formatter.Names[record] = camelCase(name)
		fmt.Fprintf(&out, "\n%s\n", declaration)
	}
	for name := range strings.FieldsSeq(sharedEnums) {
		var enum *btf.Enum
		if err := spec.TypeByName(name, &enum); err != nil {
			return nil, err
		}
		out.WriteString("\nconst (\n")
		for _, value := range enum.Values {
			fmt.Fprintf(&out, "%s = %d\n", camelCase(value.Name), int32(value.Value)) //nolint:gosec // These enums are C ints.
		}
		out.WriteString(")\n")
	}
	return format.Source(out.Bytes())
}

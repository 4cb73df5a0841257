package main

import (
	"bytes"
	"fmt"
	"go/format"
	"strings"

	"github.com/cilium/ebpf/btf"
)

const (
	sharedStructs = "args function library site call_path row_key origin stack_head interval " +
		"run_of_transfers size_count transfers hdf5_sums netcdf_sums row interval_note selection_note run_note " +
		"dataset_memo sends_key sends slot_key handle_key handle descriptor event series file_identity variable " +
		"frame bin account name_head name_note process_note exec_note group_head mapping_note thread " +
		"request_key transfer queued budget progress sampled_calls sample probe"
	sharedEnums = "limit detail_limit selection_form loss site_kind name_id group_id name_form note_kind " +
		"mapping_source frame_state member_flag probe_limit watch"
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
	return declare(spec, "the BTF of the BPF programs", "records", strings.Fields(sharedStructs),
		strings.Fields(sharedEnums))
}

func goProtocol(object string) ([]byte, error) {
	spec, err := btf.LoadSpec(object)
	if err != nil {
		return nil, err
	}
	var structs, enums []string
	for declared, err := range spec.All() {
		switch declared.(type) {
		case nil:
			return nil, err
		case *btf.Struct:
			structs = append(structs, declared.TypeName())
		case *btf.Enum:
			enums = append(enums, declared.TypeName())
		}
	}
	return declare(spec, "protocol.h", "native", structs, enums)
}

func declare(spec *btf.Spec, source, pkg string, structs, enums []string) ([]byte, error) {
	var out bytes.Buffer
	fmt.Fprintf(&out, "// Code generated from %s. DO NOT EDIT.\n\npackage %s\n\nimport \"structs\"\n", source, pkg)
	formatter := btf.GoFormatter{Names: map[btf.Type]string{}, Identifier: camelCase}
	for _, name := range structs {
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
	for _, name := range enums {
		var enum *btf.Enum
		if err := spec.TypeByName(name, &enum); err != nil {
			return nil, err
		}
		out.WriteString("\nconst (\n")
		for _, value := range enum.Values {
			fmt.Fprintf(&out, "%s = %d\n", camelCase(value.Name), int32(value.Value)) // These enums are C ints.
		}
		out.WriteString(")\n")
	}
	return format.Source(out.Bytes())
}

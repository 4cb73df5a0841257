package adopt

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/adopt/handles"
	"iotrace/loader/internal/adopt/running"
	"iotrace/loader/internal/names"
	"iotrace/symbols/catalog"
)

// name gives library calls the file of the call inside, or of the only handle that they can be using.
func name(process *running.Process, calls []foundCall, open []handles.Handle) {
	inner := ""
	for i := range slices.Backward(calls) {
		call, function := &calls[i], calls[i].Function
		if function.Layer == profile.LayerMPI {
			continue
		}
		candidates := slices.DeleteFunc(slices.Clone(open), func(h handles.Handle) bool {
			return h.Table != function.Handles || function.Args.Handle == 0
		})
		held := slices.DeleteFunc(slices.Clone(candidates), func(h handles.Handle) bool {
			return !h.IsAmong(call.Values)
		})
		fileOf := func(h handles.Handle) string { return h.File }
		// A file that is being closed may have left the table already.
		if call.file = cmp.Or(call.file, inner, only(held, fileOf)); call.file == "" && function.Op != profile.OpClose {
			call.file = only(candidates, fileOf)
		}
		if call.file == "" && function.Flags&catalog.FlagFileName != 0 {
			call.file = nameArgument(process, call.Values)
		}
		inner = call.file
		if function.Family == "H5Dwrite" || function.Family == "H5Dread" {
			isOther := func(h handles.Handle) bool { return !h.IsDataset() || h.File != call.file }
			objectOf := func(h handles.Handle) string { return h.Object }
			call.object = cmp.Or(call.object, only(slices.DeleteFunc(held, isOther), objectOf),
				only(slices.DeleteFunc(candidates, isOther), objectOf))
		}
	}
	for i := 1; i < len(calls); i++ {
		calls[i].file, calls[i].object = cmp.Or(calls[i].file, calls[i-1].file),
			cmp.Or(calls[i].object, calls[i-1].object)
	}
}

// only returns the name that the whole list has, or "".
func only[T any](list []T, nameOf func(T) string) string {
	if len(list) == 0 || slices.ContainsFunc(list, func(other T) bool { return nameOf(other) != nameOf(list[0]) }) {
		return ""
	}
	return nameOf(list[0])
}

// fileName asks for a folder or an extension, which the libraries' other strings lack.
var fileName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[\pL\pN_+=,@~./-]*(/|\pL\.|\pN\.)[\pL\pN_+=,@~-]+$`)
})

// nameArgument returns the only file name that an opening call is working with, or "".
func nameArgument(process *running.Process, values []uint64) string {
	mappings := process.Mappings()
	isAddress := func(value uint64) bool { return running.MappingAt(mappings, value).End != 0 }
	var found []string
	for _, value := range values {
		text := process.String(value)
		// Libraries pass the names of their source files around.
		if !fileName().MatchString(text) || isAddress(process.Word(value)) || filepath.Ext(text) == ".c" {
			continue
		}
		if !filepath.IsAbs(text) {
			text = filepath.Join(process.Descriptor(unix.AT_FDCWD), text)
		}
		if !names.IsRuntimeFile(text) {
			found = append(found, filepath.Clean(text))
		}
	}
	return only(found, func(name string) string { return name })
}

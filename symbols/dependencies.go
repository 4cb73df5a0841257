package symbols

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"iotrace/internal/linux"
	"iotrace/symbols/internal/elffile"
)

// maxLookups bounds the files tried for one program.
const maxLookups = 100_000

// Dependencies predicts, without running anything, the shared libraries that
// the dynamic loader would load for a program or library in this environment.
// What it cannot find or read it leaves out. The loader itself is listed last.
func Dependencies(path string, env []string) []string {
	// $ORIGIN of a program is the folder of the file itself, not of a link to it.
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil
	}
	program := readObject(path, nil)
	if program == nil || len(program.needed) == 0 {
		return nil
	}
	r := resolver{
		libraryPath: program.folders(strings.ReplaceAll(lookupEnv(env, "LD_LIBRARY_PATH"), ";", ":")),
		cache:       readLoaderCache("/etc/ld.so.cache"),
		known:       map[string]bool{filepath.Base(program.interpreter): true},
	}
	everywhere, _ := os.ReadFile("/etc/ld.so.preload")
	preloaded := strings.Fields(strings.ReplaceAll(lookupEnv(env, "LD_PRELOAD")+" "+string(everywhere), ":", " "))
	program.needed = append(preloaded, program.needed...)

	var paths []string
	for queue := []*object{program}; len(queue) > 0; queue = queue[1:] {
		for _, name := range queue[0].needed {
			if library := r.load(name, queue[0]); library != nil && !slices.Contains(paths, library.path) {
				paths, queue = append(paths, library.path), append(queue, library)
			}
		}
	}
	if loader := readObject(program.interpreter, nil); loader != nil {
		paths = append(paths, loader.path)
	}
	return paths
}

func lookupEnv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// An object is what the loader reads of a program or library.
type object struct {
	path, interpreter string
	sonames, needed   []string
	// rpath includes those of the objects that loaded this one; runpath does not.
	rpath, runpath []string
}

// readObject returns nil for anything that this machine could not load.
func readObject(path string, parent *object) *object {
	handle, stat, err := linux.OpenRegular(path)
	if err != nil {
		return nil
	}
	defer handle.Close()
	file, err := elffile.Open(handle, stat.Size, hostMachine)
	if err != nil {
		return nil
	}
	o := &object{interpreter: file.Interpreter(), sonames: file.Strings(elf.DT_SONAME),
		needed: file.Strings(elf.DT_NEEDED)}
	// Only the system can tell what ".." means after a link.
	folder, name := filepath.Split(path)
	if strings.Contains(folder, "..") {
		folder, _ = filepath.EvalSymlinks(folder)
	}
	o.path, _ = filepath.Abs(filepath.Join(folder, name))
	o.runpath = o.folders(strings.Join(file.Strings(elf.DT_RUNPATH), ":"))
	if len(o.runpath) == 0 {
		o.rpath = o.folders(strings.Join(file.Strings(elf.DT_RPATH), ":"))
	}
	if parent != nil {
		o.rpath = append(o.rpath, parent.rpath...)
	}
	return o
}

func (o *object) expand(text string) string {
	origin := filepath.Dir(o.path)
	return strings.ReplaceAll(strings.ReplaceAll(text, "${ORIGIN}", origin), "$ORIGIN", origin)
}

func (o *object) folders(list string) []string {
	folders := filepath.SplitList(list)
	for i, folder := range folders {
		folders[i] = o.expand(folder)
		if folder == "" {
			folders[i] = "."
		}
	}
	return folders
}

type resolver struct {
	libraryPath []string
	cache       loaderCache
	// known has the names that the loader would not search for again.
	known   map[string]bool
	lookups int
}

func (r *resolver) load(name string, parent *object) *object {
	if r.known[name] || r.lookups > maxLookups {
		return nil
	}
	for _, path := range r.candidates(name, parent) {
		if r.lookups++; r.lookups > maxLookups {
			break
		}
		if library := readObject(path, parent); library != nil {
			for _, known := range append(library.sonames, name) {
				r.known[known] = true
			}
			return library
		}
	}
	return nil
}

// candidates are in the order of ld.so(8).
func (r *resolver) candidates(name string, parent *object) []string {
	if strings.Contains(name, "/") {
		return []string{parent.expand(name)}
	}
	within := func(folders ...string) []string {
		paths := make([]string, len(folders))
		for i, folder := range folders {
			paths[i] = folder + "/" + name
		}
		return paths
	}
	rpath := parent.rpath
	if len(parent.runpath) > 0 {
		rpath = nil
	}
	multiarch := map[elf.Machine]string{elf.EM_X86_64: "x86_64-linux-gnu",
		elf.EM_AARCH64: "aarch64-linux-gnu"}[hostMachine]
	return slices.Concat(within(rpath...), within(r.libraryPath...), within(parent.runpath...), r.cache[name],
		within("/lib/"+multiarch, "/usr/lib/"+multiarch, "/lib64", "/usr/lib64", "/lib", "/usr/lib"))
}

// A loaderCache maps a library's name to its files, for all architectures.
type loaderCache map[string][]string

// readLoaderCache reads ldconfig's format 1.1, which may follow the older one.
func readLoaderCache(path string) loaderCache {
	const magic, headerSize, entrySize = "glibc-ld.so.cache1.1", 48, 24
	data, _ := os.ReadFile(path)
	start := bytes.Index(data, []byte(magic))
	if start < 0 || len(data)-start < headerSize {
		return nil
	}
	data = data[start:]
	all, order := string(data), binary.NativeEndian
	text := func(offset []byte) string {
		value, _, _ := strings.Cut(all[min(int(order.Uint32(offset)), len(all)):], "\x00")
		return value
	}
	cache := loaderCache{}
	entries := data[headerSize:]
	for count := order.Uint32(data[len(magic):]); count > 0 && len(entries) >= entrySize; count-- {
		// Builds for particular processors are left out, as the choice is the loader's.
		if name := text(entries[4:]); order.Uint64(entries[16:]) == 0 {
			cache[name] = append(cache[name], text(entries[8:]))
		}
		entries = entries[entrySize:]
	}
	return cache
}

// Installed lists the libraries with matching names that are in LD_LIBRARY_PATH,
// in further folders or in the dynamic loader's cache. Each file comes once.
func Installed(name *regexp.Regexp, env, folders []string) []string {
	var candidates, paths []string
	for _, folder := range slices.Concat(filepath.SplitList(lookupEnv(env, "LD_LIBRARY_PATH")), folders) {
		entries, _ := os.ReadDir(folder) // Search paths often name folders that do not exist.
		for _, entry := range entries {
			candidates = append(candidates, filepath.Join(folder, entry.Name()))
		}
	}
	for _, cached := range readLoaderCache("/etc/ld.so.cache") {
		candidates = append(candidates, cached...)
	}
	for _, candidate := range candidates {
		if !name.MatchString(filepath.Base(candidate)) {
			continue
		}
		if path, err := filepath.EvalSymlinks(candidate); err == nil && readObject(path, nil) != nil {
			paths = append(paths, path)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

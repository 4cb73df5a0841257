package symbols

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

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

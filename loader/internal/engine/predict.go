package engine

import (
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"iotrace/loader/internal/ranks"
	"iotrace/symbols"
)

// Predict lists the files of a command. If asked, it says whether no others can hold the user's code.
func Predict(command, env []string, asksCertainty bool) (paths []string, certain bool) {
	const mostWords = 64
	hasProgram, isOpenEnded := false, false
	for _, word := range command[:min(len(command), mostWords)] {
		path := findProgram(word, env)
		if path == "" {
			isOpenEnded = isOpenEnded || strings.Contains(word, "LD_") || strings.HasSuffix(word, ".so")
			continue
		}
		// The last program is the user's, whose names make the best suggestions for a region.
		paths = slices.Concat([]string{path}, paths, symbols.Dependencies(path, env))
		if name := filepath.Base(word); asksCertainty && !ranks.IsLauncher(name) && !ranks.IsWrapper(name) {
			hasProgram, isOpenEnded = true, isOpenEnded || mayLoadCode(path)
		}
	}
	return paths, hasProgram && !isOpenEnded
}

// findProgram also looks in the working folder, as launchers do.
func findProgram(word string, env []string) string {
	candidates := []string{word}
	for _, entry := range env {
		if folders, ok := strings.CutPrefix(entry, "PATH="); ok && !strings.Contains(word, "/") {
			for _, folder := range slices.Backward(filepath.SplitList(folders)) {
				candidates = append(candidates, filepath.Join(folder, word))
			}
		}
	}
	for _, path := range slices.Backward(candidates) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			absolute, _ := filepath.Abs(path) // Without a working folder nothing is predicted.
			return absolute
		}
	}
	return ""
}

// mayLoadCode is true for scripts, interpreters, and programs that load or start others.
func mayLoadCode(path string) bool {
	program, err := elf.Open(path)
	if err != nil {
		return true
	}
	defer program.Close()
	imports, _ := program.ImportedSymbols() // A static program has none.
	return slices.ContainsFunc(imports, func(symbol elf.ImportedSymbol) bool {
		name := symbol.Name
		return name == "dlopen" || name == "Py_BytesMain" || strings.HasPrefix(name, "exec") ||
			strings.HasPrefix(name, "posix_spawn")
	})
}

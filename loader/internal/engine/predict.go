package engine

import (
	"debug/elf"
	"path/filepath"
	"slices"
	"strings"

	"iotrace/internal/launchers"
	"iotrace/symbols"
)

// Predict lists the files of a command. With asksCertainty, it also says whether the user's code must be among them.
func Predict(command, env []string, asksCertainty bool) (paths []string, certain bool) {
	const mostWords = 64
	hasProgram, isOpenEnded := false, false
	for _, word := range command[:min(len(command), mostWords)] {
		path := launchers.FindRankProgram(word, env)
		if path == "" {
			isOpenEnded = isOpenEnded || strings.Contains(word, "LD_") || strings.HasSuffix(word, ".so")
			continue
		}
		path, _ = filepath.Abs(path) // Without a working folder nothing is predicted.
		// The last program is the user's, whose names make the best suggestions for a region.
		paths = slices.Concat([]string{path}, paths, symbols.Dependencies(path, env))
		if name := filepath.Base(word); asksCertainty && !launchers.IsLauncher(name) && !launchers.IsWrapper(name) {
			hasProgram, isOpenEnded = true, isOpenEnded || mayLoadCode(path)
		}
	}
	return paths, hasProgram && !isOpenEnded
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

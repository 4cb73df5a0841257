package prober

import (
	"debug/elf"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"iotrace/loader/internal/ranks"
	"iotrace/symbols"
)

// Prepare probes the programs that a command names, and their libraries. Where
// those are all that it can run, a region that none of them holds is an error.
func (p *Prober) Prepare(command, env []string) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	var paths []string
	var certain bool
	p.AsUser(func() { paths, certain = predict(command, env, len(p.Regions) > 0) })
	// The chunks bound the descriptors and the memory.
	const atOnce = 8
	var files []*file
	for chunk := range slices.Chunk(paths, atOnce) {
		files = append(files, p.learnAhead(chunk)...)
	}
	certain = certain && len(files) == len(paths)
	if unmatched := p.regions.matches.Unmatched(p.Regions); certain && len(unmatched) > 0 {
		return errors.Join(unmatched...)
	}
	for _, f := range files {
		p.heed(f)
	}
	for _, f := range files {
		if !p.isPerProcess(f) {
			p.attach(f, everyone)
		}
	}
	return nil
}

// learnAhead scans files side by side, and returns those that could be opened.
func (p *Prober) learnAhead(paths []string) (files []*file) {
	var steps []func()
	var scans sync.WaitGroup
	request := p.request()
	for _, path := range paths {
		handle, stat, err := p.open(path)
		if err != nil {
			continue
		}
		plan := sync.OnceValue(func() *symbols.Plan { return planFor(handle, request) })
		if p.files[inode{stat.Dev, stat.Ino}] == nil {
			scans.Go(func() { plan() })
		}
		steps = append(steps, func() {
			f := p.learnBy(plan, handle, stat, path)
			files = append(files, f)
			// What a file warns of matters only if it is run, which the kernel then reports.
			if !p.isPerProcess(f) && len(f.plan.Warnings) == 0 && !f.plan.LoaderIsLibc {
				p.Kernel.MarkSeen(kernelIdentity(stat))
			}
		})
	}
	scans.Wait()
	for _, step := range steps {
		step()
	}
	return files
}

// predict lists the files of a command. If asked, it says whether no others can hold the user's code.
func predict(command, env []string, asksCertainty bool) (paths []string, certain bool) {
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
		return name == "dlopen" || name == "Py_BytesMain" || strings.HasPrefix(name, "exec") || strings.HasPrefix(name, "posix_spawn")
	})
}

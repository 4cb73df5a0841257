package symbols

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/symbols/catalog"
)

// everything requests all that the catalog has.
func everything(t testing.TB) Request {
	t.Helper()
	functions, err := catalog.Select(catalog.Layers())
	if err != nil {
		t.Fatal(err)
	}
	request := Request{Symbols: map[string]int{}}
	for number, function := range append(functions, catalog.Catch()) {
		for _, symbol := range function.Symbols {
			request.Symbols[symbol] = number
		}
	}
	return request
}

func run(t testing.TB, tool string, arguments ...string) string {
	t.Helper()
	testenv.RequireTools(t, tool)
	var stderr strings.Builder
	command := exec.Command(tool, arguments...)
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, &stderr)
	}
	return string(output)
}

// compile builds a file of testdata, or else source text of the given extension.
func compile(t testing.TB, compiler, source string, flags ...string) string {
	t.Helper()
	folder := t.TempDir()
	if extension, text, ok := strings.Cut(source, "\n"); ok {
		source = write(t, filepath.Join(folder, "source"+extension), []byte(text))
	}
	program := filepath.Join(folder, "program")
	run(t, compiler, append([]string{source, "-o", program}, flags...)...)
	return program
}

func write(t testing.TB, path string, data []byte) string {
	t.Helper()
	if err := os.WriteFile(path, data, 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// library finds one of Debian's libraries.
func library(t testing.TB, name string) string {
	t.Helper()
	paths, _ := filepath.Glob("/usr/lib/[ax]*64-linux-gnu/" + name)
	testenv.Require(t, len(paths) > 0, "%s is not installed: run make setup", name)
	return paths[0]
}

func requireAMD64(t *testing.T) {
	t.Helper()
	if runtime.GOARCH != "amd64" {
		t.Skip("this test is about amd64 code")
	}
}

func mustScan(t testing.TB, path string, request Request) *Plan {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	plan, err := Scan(file, request)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func probed(plan *Plan) []string {
	var names []string
	for _, probe := range plan.Probes {
		names = append(names, probe.Symbol)
	}
	slices.Sort(names)
	return names
}

// addresses is what nm says of the symbols that a file defines.
func addresses(t testing.TB, flagsAndPath ...string) map[string]uint64 {
	t.Helper()
	table := map[string]uint64{}
	for line := range strings.Lines(run(t, "nm",
		append([]string{"--defined-only", "--without-symbol-versions"}, flagsAndPath...)...)) {
		fields := strings.Fields(line)
		table[fields[2]], _ = strconv.ParseUint(fields[0], 16, 64)
	}
	return table
}

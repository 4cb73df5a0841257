package sites

import (
	"debug/elf"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"iotrace/aggregate/profile"
	"iotrace/internal/testenv"
)

func TestLinesComeFromSeparateDebugFiles(t *testing.T) {
	testenv.RequireTools(t, "gcc", "objcopy")
	const (
		strip = "objcopy --only-keep-debug --compress-debug-sections app app.debug && objcopy --strip-all"
		link  = strip + " --add-gnu-debuglink=app.debug app"
		other = " && gcc -g -O1 -Wl,--build-id=$ID -o other app.c && objcopy --only-keep-debug other app.debug"
		byID  = " && mkdir -p root/.build-id/ab && mv app.debug root/.build-id/ab/cd.debug"
	)
	for name, test := range map[string]struct {
		id, steps string
		line      int64
	}{
		"beside the program":           {"0xabcd", link, 2},
		"in .debug":                    {"0xabcd", link + " && mkdir .debug && mv app.debug .debug", 2},
		"under the system's folder":    {"0xabcd", link + " && mkdir -p root$PWD && mv app.debug root$PWD", 2},
		"by build id":                  {"0xabcd", strip + " app" + byID, 2},
		"by checksum":                  {"none", link, 2},
		"split DWARF":                  {"none", "gcc -g -gsplit-dwarf -o app app.c", 2},
		"another build's, by id":       {"0xabcd", strip + " app && ID=0xabce" + other + byID, 0},
		"another build's, by checksum": {"none", link + other, 0},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			defer func(before string) { debugFolder = before }(debugFolder)
			debugFolder = filepath.Join(dir, "root")
			run := func(script string) {
				shell := exec.Command("sh", "-c", fmt.Sprintf("cd %s && ID=%s && %s", dir, test.id, script))
				if output, err := shell.CombinedOutput(); err != nil {
					t.Fatalf("%s: %v\n%s", script, err, output)
				}
			}
			run(`printf '\nint main(void) { return 0; }\n' >app.c && gcc -g -Wl,--build-id=$ID -o app app.c`)
			program := filepath.Join(dir, "app")
			address := addressOfMain(t, program)
			run(test.steps)

			var stat unix.Stat_t
			if err := unix.Stat(program, &stat); err != nil {
				t.Fatal(err)
			}
			var want profile.Site
			if test.line != 0 {
				want = profile.Site{Function: "main", File: program + ".c", Line: test.line}
			}
			got := readSource(&file{fileKey: fileKey{program, versionOf(&stat)}}).framesAt(address)
			if !slices.Equal(got, []profile.Site{want}) {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
}

func addressOfMain(t *testing.T, program string) uint64 {
	t.Helper()
	parsed, err := elf.Open(program)
	if err != nil {
		t.Fatal(err)
	}
	defer parsed.Close()
	symbols, _ := parsed.Symbols()
	return symbols[slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "main" })].Value
}

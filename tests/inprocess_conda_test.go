//go:build conda

package tests

import (
	"path/filepath"
	"testing"

	"iotrace/tests/internal/harness"
)

// scripts/c-libraries.sh has put each release of glibc into a folder of its own.
func TestCondaInProcessOnEveryGlibc(t *testing.T) {
	harness.OnlyOn(t, harness.InProcess)
	roots, _ := filepath.Glob(filepath.Join(*condaDir, "libc", "*", "root"))
	var stacks []harness.Stack
	for _, root := range roots {
		found, _ := filepath.Glob(root + "/lib*/libc.so.6")
		debian, _ := filepath.Glob(root + "/lib/*/libc.so.6")
		lib := filepath.Dir(append(debian, found...)[0])
		stacks = append(stacks, withCompiler(filepath.Base(filepath.Dir(root)), "gcc", "--sysroot="+root,
			"-B"+lib, "-B"+root+"/usr/lib64", "-L"+lib, "-L"+root+"/usr/lib64",
			"-Wl,--disable-new-dtags,--dynamic-linker="+lib+"/ld-linux-x86-64.so.2,-rpath,"+lib+":"+
				filepath.Dir(root)+"/lib"))
	}
	if len(stacks) == 0 {
		t.Fatal("no glibc was found: run make test-conda")
	}
	harness.Each(t, stacks, checkHabits)
}

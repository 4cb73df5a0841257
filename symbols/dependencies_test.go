package symbols

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
)

func checkAgainstLoader(t *testing.T, program string, env ...string) {
	t.Helper()
	resolve := func(paths []string) []string {
		for i := range paths {
			paths[i], _ = filepath.EvalSymlinks(paths[i])
		}
		slices.Sort(paths)
		return paths
	}
	listing := run(t, "env", slices.Concat([]string{"-i", "LD_TRACE_LOADED_OBJECTS=1"}, env, []string{program})...)
	want := resolve(regexp.MustCompile(`/\S+`).FindAllString(listing, -1))
	if got := resolve(Dependencies(program, env)); !slices.Equal(got, want) {
		t.Errorf("with %v:\n got %v\nwant %v", env, got, want)
	}
}

func TestDependenciesAgreeWithLoader(t *testing.T) {
	checkAgainstLoader(t, compile(t, "gcc", hdf5Program, "-I/usr/include/hdf5/serial", "-lhdf5_serial"))

	near, far := t.TempDir(), t.TempDir()
	inner := read(t, compile(t, "gcc", ".c\nint inner(void) { return 0; }", "-shared", "-Wl,-soname,libinner.so"))
	write(t, near+"/libinner.so", inner)
	write(t, far+"/libinner.so", inner)
	write(t, near+"/libouter.so", read(t, compile(t, "gcc", ".c\nint inner(void); int outer(void) { return inner(); }",
		"-shared", "-fPIC", "-Wl,-soname,libouter.so", near+"/libinner.so")))
	for _, tags := range []string{"--enable-new-dtags", "--disable-new-dtags"} {
		program := write(t, near+"/program",
			read(t, compile(t, "gcc", ".c\nint outer(void); int main(void) { return outer(); }",
				near+"/libouter.so", "-Wl,-rpath-link,"+near+",-rpath,$ORIGIN,"+tags)))
		link := t.TempDir() + "/link"
		if err := os.Symlink(program, link); err != nil {
			t.Fatal(err)
		}
		checkAgainstLoader(t, link)
		checkAgainstLoader(t, program, "LD_LIBRARY_PATH=/missing:"+far)
		checkAgainstLoader(t, program, "LD_PRELOAD=libz.so.1 "+far+"/libinner.so")
	}
}

func TestDependenciesOfOtherFiles(t *testing.T) {
	for _, path := range []string{"/missing", "helpers_test.go", t.TempDir(),
		compile(t, "gcc", ".c\nint main(void) {}", "-static")} {
		if got := Dependencies(path, nil); got != nil {
			t.Errorf("%s needs %v", path, got)
		}
	}
}

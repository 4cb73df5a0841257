package symbols

import (
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"
)

// pagesFor scans a file through a cache, saves that, and returns the plan's pages and whether it was new.
func pagesFor(t *testing.T, cachePath, path string) (runs []Run, isNew bool) {
	t.Helper()
	request := everything(t)
	request.Inline, request.Syscalls = true, map[int]bool{0: true, 1: true, 63: true, 64: true}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	cache := OpenCache(cachePath, "test")
	plan, err := cache.Scan(file, path, request)
	if err != nil {
		t.Fatal(err)
	}
	layout := Layout{Bias: 1 << 24, Stubs: 1 << 20, OnCall: 1 << 21, OnSyscall: 1 << 22}
	for _, probe := range plan.Probes {
		layout.Cookies = append(layout.Cookies, uint64(probe.Function)<<32|probe.Address)
	}
	if runs, err = plan.Patches.Link(layout, new([]byte)); err != nil || len(runs) < 3 {
		t.Fatalf("%d runs of pages: %v", len(runs), err)
	}
	if err := cache.Save(); err != nil {
		t.Fatal(err)
	}
	return runs, cache.changed
}

func TestACachedPlanGivesTheSamePages(t *testing.T) {
	cache := filepath.Join(t.TempDir(), "iotrace", "plans")
	path := write(t, filepath.Join(t.TempDir(), "libc.so.6"), read(t, library(t, "libc.so.6")))
	fresh, _ := pagesFor(t, cache, path)
	if again, isNew := pagesFor(t, cache, path); isNew || !reflect.DeepEqual(again, fresh) {
		t.Fatalf("the second scan was new (%v), or gave other pages", isNew)
	}

	content := read(t, cache)
	content[len(content)/2] ^= 1
	write(t, cache, content)
	if again, isNew := pagesFor(t, cache, path); !isNew || !reflect.DeepEqual(again, fresh) {
		t.Fatalf("a damaged cache was used (%v), or gave other pages", !isNew)
	}
}

func TestSavingRemovesWhatAKilledTracerLeft(t *testing.T) {
	folder := t.TempDir()
	for name, age := range map[string]time.Duration{"new-1": 2 * time.Hour, "new-2": 0, "other": 2 * time.Hour} {
		file := write(t, filepath.Join(folder, name), nil)
		if err := os.Chtimes(file, time.Time{}, time.Now().Add(-age)); err != nil {
			t.Fatal(err)
		}
	}
	pagesFor(t, filepath.Join(folder, "plans"), library(t, "libc.so.6"))
	left, _ := fs.Glob(os.DirFS(folder), "*")
	if want := []string{"new-2", "other", "plans"}; !slices.Equal(left, want) {
		t.Errorf("the folder has %q, want %q", left, want)
	}
}

func TestACachedPlanIsNotUsedForOtherCode(t *testing.T) {
	cache := filepath.Join(t.TempDir(), "plans")
	path, content := filepath.Join(t.TempDir(), "libc.so.6"), read(t, library(t, "libc.so.6"))
	scanAtOneTime := func() ([]Run, bool) {
		if err := os.Chtimes(write(t, path, content), time.Time{}, time.Unix(1, 0)); err != nil {
			t.Fatal(err)
		}
		return pagesFor(t, cache, path)
	}
	runs, _ := scanAtOneTime()
	// In the C library, an address is an offset. This changes the last byte that a jump replaces.
	last := runs[len(runs)-1]
	old := slices.Concat(last.Old...)
	at := len(old) - 1
	for old[at] == last.New[at] {
		at--
	}
	content[last.Address-1<<24+uint64(at)] ^= 1
	if _, isNew := scanAtOneTime(); !isNew {
		t.Fatal("the plan of the old code was used")
	}
}

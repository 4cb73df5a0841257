package symbols

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const seedLibrary = `.c
int abort(void); int H5_init_library(void) { return 0; }
int H5Dwrite(int a) { return a ? H5_init_library() : abort(); }
void MPIR_Err_create_code(void) {} void PMPI_Init(void) {} void _ZN2io5writeEi(void) {} void __io_MOD_write(void) {}
struct { long zeros[4]; int kind, size; void *direct; int count; } pool = {{0}, 3, 280, &pool, 8};`

func seed(t testing.TB, flags ...string) []byte {
	t.Helper()
	return read(t, compile(t, "gcc", seedLibrary,
		append(flags, "-O2", "-shared", "-fPIC", "-fno-builtin", "-nostdlib", "-Wl,-z,noseparate-code,-z,norelro")...))
}

func FuzzScan(f *testing.F) {
	for _, flag := range []string{"-s", "-Wl,--hash-style=sysv"} {
		data := seed(f, flag)
		f.Add(data)
		f.Add(data[:len(data)/2])
		f.Add(append(append(bytes.Clone(data[:60]), 0, 0), data[62:]...)) // No sections.
	}
	f.Add([]byte(elf.ELFMAG))
	request := Request{Symbols: map[string]int{"H5Dwrite": 0, "PMPI_Init": 1}, Regions: []string{"*write", "wrote"}}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, machine := range []elf.Machine{elf.EM_X86_64, elf.EM_AARCH64} {
			plan, err := scanELF(bytes.NewReader(data), int64(len(data)), machine, request)
			if err != nil {
				continue
			}
			seen := map[uint64]bool{}
			for _, probe := range plan.Probes {
				if seen[probe.Offset] {
					t.Errorf("two probes are at %#x", probe.Offset)
				}
				seen[probe.Offset] = true
				for _, offset := range slices.Concat(exitOffsets(probe), probe.TailJumps, []uint64{probe.Offset}) {
					if offset >= uint64(len(data)) {
						t.Errorf("%#x is outside the file", offset)
					}
				}
			}
		}
	})
}

func TestDamagedFilesAreRefused(t *testing.T) {
	data := seed(t)
	parsed, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	oversized := bytes.Clone(data)
	for index, section := range parsed.Sections {
		if section.Type == elf.SHT_SYMTAB {
			binary.LittleEndian.PutUint64(oversized[int(binary.LittleEndian.Uint64(data[40:]))+64*index+32:], 1<<30)
		}
	}
	for _, c := range []struct {
		data []byte
		size int64
		want string
	}{
		{data, 20, "cut short"},
		{data, 700, "past the end"},
		{oversized, int64(len(data)), "past the end"},
		{oversized, 2 << 30, "limit of 256 MiB"},
	} {
		file, err := os.OpenFile(write(t, filepath.Join(t.TempDir(), "damaged"), c.data), os.O_RDWR, 0)
		if err != nil {
			t.Fatal(err)
		}
		if err := file.Truncate(c.size); err != nil {
			t.Fatal(err)
		}
		if _, err := Scan(file, Request{}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("want an error with %q, got %v", c.want, err)
		}
		file.Close()
	}
}

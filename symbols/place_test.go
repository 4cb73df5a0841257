package symbols

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"iotrace/symbols/internal/code"
)

func exitOffsets(probe Probe) (offsets []uint64) {
	for _, exit := range probe.Exits {
		offsets = append(offsets, exit.Offset)
	}
	return offsets
}

func TestPlacesAndExits(t *testing.T) {
	requireAMD64(t)
	path := compile(t, "gcc", "testdata/places.s", "-shared")
	plan, labels := mustScan(t, path, Request{Regions: []string{"f_*"}}), addresses(t, path)
	labelled := func(prefix string, shift uint64) (offsets []uint64) {
		for label, address := range labels {
			if strings.HasPrefix(label, prefix) {
				offsets = append(offsets, address-shift)
			}
		}
		slices.Sort(offsets)
		return offsets
	}
	if want := len(labelled("at_", 0)); len(plan.Probes) != want {
		t.Errorf("want %d probes, got %v", want, probed(plan))
	}
	for _, probe := range plan.Probes {
		name, shift := strings.TrimPrefix(probe.Symbol, "f_"), probe.Address-probe.Offset
		if probe.Address != labels["at_"+name] {
			t.Errorf("%s is probed at %#x, want %#x", name, probe.Address, labels["at_"+name])
		}
		if want := labelled("ret_"+name+"_", shift); !slices.Equal(exitOffsets(probe), want) {
			t.Errorf("%s returns at %#x, want %#x", name, exitOffsets(probe), want)
		}
		if probe.Undecodable != (name == "unknown" || name == "overlap") {
			t.Errorf("%s: undecodable is %v", name, probe.Undecodable)
		}
		if want := labelled("tail_"+name+"_", shift); !slices.Equal(probe.TailJumps, want) {
			t.Errorf("%s has tail jumps at %#x, want %#x", name, probe.TailJumps, want)
		}
	}
	if !slices.EqualFunc(plan.Warnings, []string{"f_refused", "f_spin"}, strings.Contains) {
		t.Errorf("warnings are %q", plan.Warnings)
	}
}

func TestAnEarlyExitSaysWhereTheResultAndTheFrameAre(t *testing.T) {
	requireAMD64(t)
	const rbx, rbp, notEqual, equal = 3, 5, 5, 4
	path := compile(t, "gcc", "testdata/places.s", "-shared")
	for name, want := range map[string][]code.Exit{
		"f_saved": {
			{Condition: equal, Frame: code.StackPointer, Depth: 24, Result: rbx, Narrow: true},
			{Condition: code.Always, Frame: code.StackPointer, Depth: 24, Result: code.ResultRegister},
		},
		"f_framed": {{Condition: notEqual, Frame: rbp, Depth: 8, Result: rbp, Addend: -8, InMemory: true}},
	} {
		var got []code.Exit
		for _, exit := range mustScan(t, path, Request{Regions: []string{name}}).Probes[0].Exits {
			exit.Address, exit.Emulated = 0, false
			got = append(got, exit.Exit)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s has the exits %+v, want %+v", name, got, want)
		}
	}
}

func TestConditionalTailCallIsProbedWhereItIsTaken(t *testing.T) {
	requireAMD64(t)
	path := compile(t, "gcc", ".s\n.type f, @function\nf: jne abort@PLT\nret\n.size f, . - f\n", "-shared",
		"-Wl,-z,noexecstack")
	probe := mustScan(t, path, Request{Regions: []string{"f"}}).Probes[0]
	if len(probe.TailJumps) != 1 || !bytes.HasPrefix(read(t, path)[probe.TailJumps[0]:], []byte{0xff, 0x25}) {
		t.Errorf("want the stub's jump, got %+v", probe)
	}
}

const goProgram = `.go
package main

//go:noinline
func descend(n int) int {
	if n == 0 {
		return 0
	}
	return descend(n-1) + 1
}

func main() { println(descend(9)) }
`

func TestGoRegions(t *testing.T) {
	requireAMD64(t)
	extension, text, _ := strings.Cut(goProgram, "\n")
	source := write(t, t.TempDir()+"/main"+extension, []byte(text))
	run(t, "go", "build", "-o", source+".out", source)
	probes := mustScan(t, source+".out", Request{Regions: []string{"main.desc*"}}).Probes
	// Go repeats its check of the stack, but not the push after it.
	const pushRBP = 0x55
	if len(probes) != 1 || len(probes[0].Exits) != 2 || read(t, source+".out")[probes[0].Offset] != pushRBP {
		t.Errorf("probes are %+v", probes)
	}
}

func TestARM64(t *testing.T) {
	object := compile(t, "clang-19", `.s
.globl f
.type f, @function
f: cbz x0, 1f
ret
1: tbz x1, #3, f.cold
br x2
.size f, . - f
.type f.cold, @function
f.cold: ret
.size f.cold, . - f.cold
`, "--target=aarch64-linux-gnu", "-c")
	// No linker for arm64 is at hand, so one segment over the code stands in for it.
	data := read(t, object)
	file, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	text, le := file.Section(".text"), binary.LittleEndian
	le.PutUint16(data[16:], uint16(elf.ET_DYN))
	le.PutUint64(data[24:], 1<<20)
	le.PutUint64(data[32:], uint64(len(data)))
	le.PutUint16(data[56:], 1)
	data, _ = binary.Append(data, le,
		elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_X), Off: text.Offset, Filesz: text.Size})

	plan, err := scanELF(bytes.NewReader(data), int64(len(data)), elf.EM_AARCH64, Request{Regions: []string{"f"}})
	if err != nil || len(plan.Probes) != 1 {
		t.Fatal(plan, err)
	}
	probe, at := plan.Probes[0], text.Offset
	if probe.Offset != at || !slices.Equal(exitOffsets(probe), []uint64{at + 4, at + 16}) ||
		!slices.Equal(probe.TailJumps, []uint64{at + 12}) {
		t.Errorf("with code at %d, the probe is %+v", at, probe)
	}
}

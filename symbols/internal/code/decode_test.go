package code

import (
	"encoding/hex"
	"flag"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"iotrace/internal/testenv"
)

// The C library has hand-written code for every vector extension.
var library = flag.String("library", "/lib/x86_64-linux-gnu/libc.so.6",
	"the `file` on which to compare the decoder with objdump")

var branch = regexp.MustCompile(`^(?:(?:bnd|notrack|repz|addr32|data16|rex\.W|cs|ds) +)*` +
	`(ret|jmp|call|j[a-z]+|loop[a-z]*)\b(?:,p[nt])? *(\*|[0-9a-f]*)`)

func TestDecoderAgreesWithObjdump(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("this test reads the machine's amd64 libraries")
	}
	testenv.RequireTools(t, "objdump")
	listing, err := exec.Command("objdump", "-d", "--insn-width=15", *library).Output()
	if err != nil {
		t.Fatal(err)
	}
	compared, faults := 0, 0
	for line := range strings.Lines(string(listing)) {
		fields := strings.Split(line, "\t")
		// objdump joins fwait with the instruction after it.
		if len(fields) != 3 || strings.HasPrefix(fields[1], "9b ") {
			continue
		}
		address, _ := strconv.ParseUint(strings.Trim(fields[0], " :"), 16, 64)
		code, _ := hex.DecodeString(strings.ReplaceAll(fields[1], " ", ""))
		got, ok := decodeAMD64(append(code, 0xc3, 0xc3, 0xc3, 0xc3), address)
		want := describe(fields[2])
		if compared++; !ok || int(got.length) != len(code) || got.flow != want.flow || got.target != want.target {
			t.Errorf("got %+v, %v for %s", got, ok, line)
			if faults++; faults == 20 {
				t.FailNow()
			}
		}
	}
	if compared < 1000 {
		t.Errorf("only %d instructions were compared", compared)
	}
}

func describe(text string) instruction {
	match := branch.FindStringSubmatch(text)
	switch {
	case match == nil, match[1] == "call" && match[2] == "*":
		return instruction{}
	case match[1] == "ret":
		return instruction{flow: returns}
	case match[2] == "*":
		return instruction{flow: indirectJump}
	}
	target, _ := strconv.ParseUint(match[2], 16, 64)
	kind, ok := map[string]flow{"jmp": jump, "call": call}[match[1]]
	if !ok {
		kind = conditionalJump
	}
	return instruction{flow: kind, target: target}
}

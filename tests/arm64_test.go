package tests

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

var long = flag.Bool("long", false, "also run the tests that take minutes")

func requireLong(t *testing.T) {
	t.Helper()
	if !*long {
		t.Skip("this test takes minutes: run make test-long")
	}
}

func TestInProcessOnArm64(t *testing.T) {
	harness.OnlyOn(t, harness.InProcess)
	requireLong(t)
	testenv.RequireTools(t, "qemu-system-aarch64", "busybox", "apt-get")
	w := harness.NewWorkspace(t)
	harness.Check(t, os.Mkdir(w.Path("bin"), 0o755))
	w.Run("env", "CGO_ENABLED=0", "GOARCH=arm64", "go", "build", "-C", testenv.Path(), "-o", w.Path("bin"),
		"./cmd/iotrace")
	cross := harness.Stack{CC: harness.Args("aarch64-linux-gnu-gcc"), CXX: harness.Args("aarch64-linux-gnu-g++")}
	// Signed return addresses are the default of several distributions.
	for name, source := range map[string]string{"habits": habitsSource, "unwinding": "inprocess/unwinding.cpp",
		"prologues": "inprocess/prologues.c"} {
		w.Write("bin/"+name, w.Read(cross.Compile(t, source, "-O2", "-pthread", "-mbranch-protection=standard")))
	}
	trace := "env -i ONLY=this bin/iotrace --quiet -o"
	script := fmt.Sprintf(`env -i ONLY=this bin/habits %[2]s >alone.out
		%[1]s run.iotrace --layers posix -- bin/habits %[2]s >habits.out
		%[1]s unwinding.iotrace --region 'traced_*' -- bin/unwinding >unwinding.out
		%[1]s prologues.iotrace --region 'movable_*' --region 'fixed_*' -- bin/prologues >prologues.out`,
		trace, strings.Join(habits, " "))
	t.Log(w.Run(testenv.Path("scripts/vm/run-arm64.sh"), testenv.Path("build/kernels/arm64"), script).Stderr)

	traceOf := func(name string) harness.Trace {
		return harness.Trace{Result: harness.Result{Stdout: string(w.Read(name + ".out"))},
			Report: w.Report(name + ".iotrace")}
	}
	harness.Equal(t, "output", string(w.Read("habits.out")), string(w.Read("alone.out")))
	expectHabitsCounted(t, w, w.Report(harness.ProfileName))
	expectUnwindingCounted(t, traceOf("unwinding"))
	expectProloguesCounted(t, traceOf("prologues"))
}

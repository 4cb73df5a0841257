package launchers

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// site makes a working folder with stand-ins for the launchers and some programs, and returns an environment for it.
func site(t testing.TB) []string {
	folder := t.TempDir()
	t.Chdir(folder)
	for _, name := range append(Commands(), "app", "other", "env", "time") {
		write(t, name, "\x7fELF\x00", 0o700)
	}
	self, _ := os.Hostname()
	for name, text := range map[string]string{
		"here":      "\ufeff# mine\r\nlocalhost slots=4\r\n\r\n" + self + ":2 # again\r\n",
		"there":     "localhost\nn2 slots=4",
		"ranks":     "rank 0=localhost slot=0\nrank 1=n2 slot=0\n",
		"apps":      "# two\r\n-n 1 ./app x\r\n\r\n-H n2 -n 2 ./other\r\n",
		"quoted":    "-n 1 ./app 'x y' a\tb\u3000c #d : ./other\n",
		"script.sh": "#!/bin/sh\n# srun ./app\nmpirun -n 4 \\\n  --hostfile there ./app\n",
		"local.sh":  "#!/bin/sh\n# srun ./app\nrm -f out\nmpirun -n 4 ./app\n",
	} {
		mode := os.FileMode(0o600)
		if strings.HasSuffix(name, ".sh") {
			mode = 0o700
		}
		write(t, name, text, mode)
	}
	return []string{"PATH=" + folder}
}

func write(t testing.TB, name, text string, mode os.FileMode) {
	if err := os.WriteFile(name, []byte(text), mode); err != nil {
		t.Fatal(err)
	}
}

var marker = Wrapper{Job: "j", Script: "a b"}

// shown has a W for each wrapper.
func shown(words []string) string {
	return strings.NewReplacer(strings.Join(marker.Words(), " "), "W", strings.Join(marker.wordsWithoutSpaces(), " "),
		"W",
		"'"+strings.Join(marker.Words(), "' '")+"'", "W").Replace(strings.Join(words, " "))
}

// wrapped has a W where the wrapper belongs.
var wrapped = []struct {
	line string
	size int
}{
	{"orterun -H a,b -np 4 W ./app -n 3", 4},
	{"orterun --mca btl tcp,self -x A=1 --map-by=node --oversubscribe W app", 0},
	{"prterun --prtemca a b -n 1 W ./app : -H b -n 2 W ./other x", 3},
	{"orterun -n 2 -- W ./app", 2},
	{"time env A=1 orterun -wdir other -n 2 W only-elsewhere", 2},
	{"orterun --novel 3 -n 2 W ./app", 2},
	{"orterun --novel W ./app input", 0},
	{"orterun --novel=3 W only-elsewhere", 0},
	{"mpiexec.hydra -genv A 1 -env B=2 -l -hosts a,b -n 2 W ./app", 2},
	{"mpiexec.hydra -f there : -n 1 W ./app : -n 1 W ./other", 2},
	{"mpirun -n 2 -ppn 1 W ./app", 2},
	{"srun -J x -N2 -n 8 --mpi pmix --exclusive W ./app", 8},
	{"srun -Jx -uln4 -K1 -I W ./app -n 9", 4},
	{"srun --job-n x --ntasks=2 --cpu-b cores --kill W ./app", 2},
	{"srun -J x -n1 W ./app : -n2 W ./other", 3},
}

func TestTheWrapperGoesBeforeEachProgram(t *testing.T) {
	env := site(t)
	for _, c := range wrapped {
		l := Parse(strings.Fields(strings.ReplaceAll(c.line, " W ", " ")), env)
		got, err := l.Wrap(marker, "")
		if shown(got) != c.line || l.Size() != c.size {
			t.Errorf("got %q of size %d (%v), want %q of size %d", got, l.Size(), err, c.line, c.size)
		}
	}
}

func TestRewrites(t *testing.T) {
	env := site(t)
	for line, want := range map[string]string{
		"srun ./app":                     "srun --job-name=app W ./app",
		"prterun -v --app apps":          "prterun -v -n 1 W ./app x : -H n2 -n 2 W ./other",
		"prterun --app quoted":           "prterun -n 1 W ./app 'x y' a\tb\u3000c #d : W ./other",
		"env SLURM_BCAST=yes srun ./app": "SLURM_BCAST would apply to iotrace",
		"srun --async ./app":             "--async returns before",
		"srun -J x --whole app other":    "srun -J x --whole W app other",
		"srun --wait-for-children --spread-segments app other": "srun --job-name=app --wait-for-children " +
			"--spread-segments W app other",
		"srun --oom-kill-step app other":       "srun --job-name=app --oom-kill-step W app other",
		"orterun --app absent":                 "not a readable plain file",
		"orterun --novel ./other ./app":        `whether "--novel" takes a value`,
		"orterun --novel only-elsewhere input": `whether "--novel" takes a value`,
		"srun --bcast=/tmp/x ./app":            "--bcast=/tmp/x would apply to iotrace",
	} {
		words, err := Parse(strings.Fields(line), env).Wrap(marker, "")
		if got := shown(words); got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s gave %q (%v), want %q", line, got, err, want)
		}
	}
}

func TestAFileOfProgramsGainsOnlyWrappers(t *testing.T) {
	env := site(t)
	for _, name := range []string{"./orted", "4.2.3/mpiexec.hydra", "5.0.1/mpiexec.hydra", "intel/mpiexec.hydra",
		"intel/impi_info"} {
		_ = os.Mkdir(filepath.Dir(name), 0o700)
		write(t, name, "\x00"+filepath.Dir(name)+"\x00", 0o700)
	}
	for launcher, want := range map[string]string{
		"orterun -x A --app": "# -n 1 ./app\n\n -n 1  W ./app a\tb\u3000c : ./other 'd\n// x\n-n 2 W " +
			"./other // : y",
		"mpiexec.hydra -configfile":       "-l\n-n 1 \tW ./app a\u00a0b : W ./other \\ # : z\n# c\nW ./app :\n",
		"4.2.3/mpiexec.hydra -configfile": "-n 1\nW ./app a#b :\n./other :\nW ./other\n",
		"5.0.1/mpiexec.hydra -configfile": "-n 1 \\\n# c\nW ./app #a \\\n ./other\nW ./other # : W ./app",
		"intel/mpiexec.hydra -configfile": "-env A \"x y\" W ./app \"p : q\"\nW ./other\n",
		"srun -J x --multi-prog": "# two\n0 W ./app %t\u3000\n 1-3 \tW ./other \\\n\n  more words\n4 W " +
			"\\\n./app\n5\n",
	} {
		plain := strings.ReplaceAll(want, "W ", "")
		for _, text := range []string{plain, "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n")} {
			write(t, "programs", text, 0o600)
			words, err := Parse(append(strings.Fields(launcher), "programs"), env).Wrap(marker, ".")
			if err != nil {
				t.Fatal(launcher, err)
			}
			copied, _ := os.ReadFile(words[len(words)-1])
			if diff := cmp.Diff(launcher+" "+want, shown(append(words[:len(words)-1], string(copied)))); diff != "" {
				t.Error(diff)
			}
		}
	}
	write(t, "programs", "0 ./app"+strings.Repeat(" x", 124), 0o600)
	if _, err := Parse(strings.Fields("srun --multi-prog programs"), env).Wrap(marker, "."); err == nil {
		t.Error("Slurm would have cut off the last arguments")
	}
}

func TestWhatLeavesTheNode(t *testing.T) {
	for programs, want := range map[string]string{
		"sh mpirun app":       "",
		"sh rsync ssh":        "",
		"flux flux-shell app": "",
		"sh flux python3":     "flux run iotrace",
		"aprun":               "aprun iotrace",
		"jsrun":               "jsrun iotrace",
		"sbatch":              "iotrace -- mpirun",
		"sh rsync mpirun ssh": "mpirun iotrace",
		"ibrun ssh":           "LAUNCHER iotrace",
	} {
		if _, usage := LeftTheNode(strings.Fields(programs)); !strings.HasPrefix(usage, want) ||
			want == "" && usage != "" {
			t.Errorf("%s: got %q, want %q", programs, usage, want)
		}
	}
}

func TestASecondLaunchSparesTheJobsOutput(t *testing.T) {
	l := Parse(strings.Fields("time mpiexec.hydra -l -outfile-pattern log -hosts a -n 1 ./app x : -n 2 ./other"),
		site(t))
	if got := strings.Join(l.Again([]string{"M"}), " "); got != "mpiexec.hydra -hosts a -n 1 M : -n 2 M" {
		t.Error(got)
	}
}

func TestOnlyCommandsThatLeaveTheNodeSpread(t *testing.T) {
	env := site(t)
	for line, want := range map[string]bool{
		"orterun -n 4 ./app -H a":                         false,
		"orterun -H localhost:4,127.0.0.1 ./app":          false,
		"orterun --hostfile here ./app":                   false,
		"env SLURM_JOB_NODELIST=localhost orterun ./app":  false,
		"srun --version":                                  false,
		"echo srun ./app":                                 false,
		"./local.sh":                                      false,
		"./app srun":                                      false,
		"sh -c p=$(which srun)":                           false,
		"orterun -H localhost,n2 ./app":                   true,
		"orterun --hostfile there ./app":                  true,
		"orterun --rankfile ranks ./app":                  true,
		"orterun --mca orte_default_hostfile there ./app": true,
		"orterun --app apps":                              true,
		"mpiexec.hydra -machines n2 ./app":                true,
		"mpiexec.hydra -machinelist n2 ./app":             true,
		"mpiexec.hydra -f there ./app":                    true,
		"env HYDRA_HOST_FILE=there mpiexec.hydra ./app":   true,
		"env SLURM_JOB_NODELIST=n[1-4] mpirun ./app":      true,
		"salloc -N2 mpirun ./app":                         true,
		"srun ./app":                                      true,
		"env SLURM_JOB_ID=1 mpiexec.hydra ./app":          true,
		"env SLURM_JOB_ID=1 orterun ./app":                false,
		"./script.sh":                                     true,
		"time bash -e script.sh":                          true,
		"sh -c true;srun":                                 true,
	} {
		command := strings.Fields(line)
		l := Parse(command, env)
		if got := l != nil && l.Spreads() || l == nil && ScriptSpreads(command, env); got != want {
			t.Errorf("%s: got %v", line, got)
		}
	}
}

// FuzzParse holds that a rewritten line is the user's own, with nothing but wrappers added.
func FuzzParse(f *testing.F) {
	for _, c := range wrapped {
		f.Add(strings.ReplaceAll(c.line, " W ", " "))
	}
	for _, line := range []string{"srun -", "srun -- --", "srun --= -= app", "orterun : : app", "orterun --mca",
		"mpiexec.hydra -env", "sh", "env"} {
		f.Add(line)
	}
	env := append(site(f), "SLURM_JOB_NAME=named")
	f.Fuzz(func(t *testing.T, line string) {
		command := strings.Split(line, " ")
		ScriptSpreads(command, env)
		l := Parse(command, env)
		if l == nil {
			return
		}
		l.Spreads()
		l.Again([]string{"merge"})
		wrapper := marker.Words()[2]
		words, err := l.Wrap(marker, "/absent")
		if err != nil || strings.Contains(line, "-app") || strings.Contains(line, "-configfile") ||
			strings.Contains(line, "SLURM_JOB_NAME=") {
			return
		}
		if !slices.Contains(words, wrapper) || words[len(words)-1] == wrapper || l.Size() < 0 {
			t.Fatalf("%q became %q", command, words)
		}
		for at := slices.Index(words, wrapper); at >= 0; at = slices.Index(words, wrapper) {
			words = slices.Delete(words, at-2, at+1)
		}
		if !slices.Equal(words, command) {
			t.Fatalf("%q became %q", command, words)
		}
	})
}

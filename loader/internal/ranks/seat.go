package ranks

import (
	"regexp"
	"strconv"
	"strings"
)

// A Seat is a place, with what a rank needs to know about its node.
type Seat struct {
	Place
	// OnNode counts the job's ranks on this node, and Launcher is the pid that starts them.
	OnNode, Launcher int
	// AwaitsOutput is true if the launcher waits until nobody holds a rank's stderr open.
	AwaitsOutput bool
}

// Seat takes the whole environment, which a process with capabilities cannot read from /proc.
func (image *Image) Seat(entries []string) (Seat, bool) {
	image.Env = ParseEnv(entries)
	place, placed := image.Place()
	seat := Seat{Place: place}
	env := map[string]string{}
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	switch kind, _, _ := strings.Cut(image.announced().Job, "-"); {
	case kind == "ompi":
		seat.OnNode = number(env["OMPI_COMM_WORLD_LOCAL_SIZE"])
	case kind == "hydra":
		seat.OnNode = number(env["MPI_LOCALNRANKS"])
	case kind == "pals":
		seat.OnNode = number(env["PALS_LOCAL_SIZE"])
	case strings.HasPrefix(kind, "slurm") && env["SLURM_HET_SIZE"] == "":
		seat.OnNode = tasksOnNode(env["SLURM_STEP_TASKS_PER_NODE"], number(env["SLURM_NODEID"]))
	}
	if launcher := image.launcher(); launcher != nil {
		seat.Launcher = launcher.PID
		seat.AwaitsOutput = regexp.MustCompile(`^(hydra_pmi_proxy|orted|orterun|prted?|prterun|mpirun|mpiexec)\b`).MatchString(launcher.Program)
	}
	return seat, placed
}

func number(text string) int {
	value, _ := strconv.Atoi(text) // What is not told is 0.
	return value
}

// tasksOnNode reads a list such as 4(x3),1.
func tasksOnNode(list string, node int) int {
	for run := range strings.SplitSeq(list, ",") {
		tasks, repeats, _ := strings.Cut(strings.TrimSuffix(run, ")"), "(x")
		if node -= max(number(repeats), 1); node < 0 {
			return number(tasks)
		}
	}
	return 0
}

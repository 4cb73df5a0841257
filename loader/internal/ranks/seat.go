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
	numbers := map[string]int{}
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		numbers[name], _ = strconv.Atoi(value)
	}
	switch kind, _, _ := strings.Cut(image.announced().Job, "-"); {
	case kind == "ompi":
		seat.OnNode = numbers["OMPI_COMM_WORLD_LOCAL_SIZE"]
	case kind == "hydra":
		seat.OnNode = numbers["MPI_LOCALNRANKS"]
	case kind == "pals":
		seat.OnNode = numbers["PALS_LOCAL_SIZE"]
	case strings.HasPrefix(kind, "slurm") && numbers["SLURM_STEP_NUM_NODES"] == 1 && numbers["SLURM_STEP_NUM_TASKS"] == place.Size:
		seat.OnNode = place.Size
	}
	if launcher := image.launcher(); launcher != nil {
		seat.Launcher = launcher.PID
		seat.AwaitsOutput = regexp.MustCompile(`^(hydra_pmi_proxy|orted|orterun|prted?|prterun|mpirun|mpiexec)\b`).MatchString(launcher.Program)
	}
	return seat, placed
}

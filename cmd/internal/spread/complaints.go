package spread

import (
	"fmt"
	"os/exec"
	"strings"
	"syscall"

	"iotrace/cmd/internal/input"
)

// complaints keeps the start of a launcher's stderr. It ends the launcher if a rank
// cannot start, because Hydra would let the others wait in MPI_Init for ever.
type complaints struct {
	launcher *exec.Cmd
	text     strings.Builder
	isEnding bool
}

func (c *complaints) Write(data []byte) (int, error) {
	if c.text.Len() < 64<<10 {
		c.text.Write(data)
	}
	if !c.isEnding && strings.Contains(c.text.String(), input.StartFailureMark) {
		c.isEnding = true
		_ = c.launcher.Process.Signal(syscall.SIGTERM) // It may have ended by itself.
	}
	return len(data), nil
}

// gist is iotrace-mpi's own message, or else the start of the launcher's.
func gist(said string) string {
	if _, own, found := strings.Cut(said, "iotrace-mpi: "); found {
		said, _, _ = strings.Cut(own, "\n")
	}
	return fmt.Sprintf("%.300s", strings.Join(strings.Fields(strings.ReplaceAll(said, "--------", "")), " "))
}

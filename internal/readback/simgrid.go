package readback

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Scripts returns the lines of each rank's file in a SimGrid trace, without the rank.
func Scripts(folder string) ([][]string, error) {
	index, err := os.ReadFile(filepath.Join(folder, "index.txt"))
	if err != nil {
		return nil, err
	}
	var scripts [][]string
	for path := range strings.Lines(string(index)) {
		data, err := os.ReadFile(strings.TrimSuffix(path, "\n"))
		if err != nil {
			return nil, err
		}
		var script []string
		for line := range strings.Lines(string(data)) {
			script = append(script, strings.TrimSuffix(strings.TrimPrefix(line, fmt.Sprint(len(scripts), " ")), "\n"))
		}
		scripts = append(scripts, script)
	}
	return scripts, nil
}

var (
	simulated = regexp.MustCompile(`Simulation time ([0-9.]+)`)
	// The replayer ends with status 0 after a deadlock too.
	trouble = regexp.MustCompile(`(?i)deadlock|/(WARNING|ERROR|CRITICAL)\]`)
)

// Replay runs a trace in the real smpirun, and returns the simulated seconds.
func Replay(folder string, ranks int) (float64, error) {
	deadline, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	smpirun := exec.CommandContext(deadline, "smpirun", "-np", strconv.Itoa(ranks), "-platform", "example-platform.xml",
		"-replay", "index.txt")
	smpirun.Dir, smpirun.WaitDelay = folder, time.Second
	output, err := smpirun.CombinedOutput()
	end := simulated.FindSubmatch(output)
	if err != nil || end == nil || trouble.Match(output) {
		return 0, fmt.Errorf("the replay did not end well (%s):\n%s", smpirun.ProcessState, output)
	}
	return strconv.ParseFloat(string(end[1]), 64)
}

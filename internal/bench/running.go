package main

import (
	"bufio"
	"errors"
	"io"
	"os/exec"
	"slices"
)

// A running command has printed its line "ready".
type running struct {
	*exec.Cmd
	input  io.Closer
	output *bufio.Reader
}

func (l *lab) start(words ...string) (*running, error) {
	command := l.command(words...)
	input, inputFault := command.StdinPipe()
	output, outputFault := command.StdoutPipe()
	if err := errors.Join(inputFault, outputFault, command.Start()); err != nil {
		return nil, err
	}
	r := &running{command, input, bufio.NewReader(output)}
	for {
		line, err := r.output.ReadString('\n')
		if err != nil {
			return nil, explain(command, errors.Join(errors.New("it ended early"), command.Wait()))
		}
		if line == "ready\n" {
			return r, nil
		}
	}
}

// hold runs a job to its end, and keeps the tracer alive until finish.
func (l *lab) hold(v variant, job ...string) (*running, error) {
	return l.start(v.wrap(slices.Concat([]string{"sh", "-c", `"$@" </dev/null && echo ready && exec cat`, "sh"},
		job))...)
}

// finish returns the rest of the output.
func (r *running) finish() (string, error) {
	closed := r.input.Close()
	rest, err := io.ReadAll(r.output)
	return string(rest), explain(r.Cmd, errors.Join(closed, err, r.Wait()))
}

package cluster

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"iotrace/cmd/internal/job"
	"iotrace/internal/launchers"
)

// ShimCommand is the subcommand of iotrace that interprets a shim.
const ShimCommand = "launch"

// MakeShims makes a folder of stand-ins for the launchers, and puts it first on env's PATH.
// A script then reaches RunShim in place of its launcher. The caller removes the folder.
func (p *Plan) MakeShims(env []string) (folder string, shimmed []string, err error) {
	self, err := os.Executable()
	if err != nil {
		return "", env, err
	}
	var disk unix.Statfs_t
	parent := os.TempDir()
	if unix.Statfs(parent, &disk) == nil && disk.Flags&unix.ST_NOEXEC != 0 {
		parent = p.Folder
	}
	if folder, err = os.MkdirTemp(parent, "iotrace-launchers-"); err != nil {
		return "", env, err
	}
	// The kernel takes no long or quoted name of an interpreter.
	interpreter := filepath.Join(folder, ".iotrace")
	err = os.Symlink(self, interpreter)
	if strings.ContainsAny(interpreter, " \t\n:") || len(interpreter) > 200 || !filepath.IsAbs(folder) {
		err = fmt.Errorf("%q cannot be on a PATH; set TMPDIR to a short, plain name", folder)
	}
	for _, name := range launchers.Commands() {
		if err == nil && launchers.Find(name, env) != "" {
			err = os.WriteFile(filepath.Join(folder, name),
				fmt.Appendf(nil, "#!%s %s\n%s", interpreter, ShimCommand, p.encode()), 0o700)
		}
	}
	if err != nil {
		return "", env, errors.Join(err, os.RemoveAll(folder))
	}
	return folder, editPath(env, func(folders []string) []string { return append([]string{folder}, folders...) }), nil
}

func editPath(env []string, edit func(folders []string) []string) []string {
	env = slices.Clone(env)
	for i, entry := range env {
		if folders, ok := strings.CutPrefix(entry, "PATH="); ok {
			env[i] = "PATH=" + strings.Join(edit(strings.Split(folders, ":")), ":")
		}
	}
	return env
}

// RunShim becomes the launcher that the shim stands for, with the PATH that it would have had.
func RunShim(shim string, args, env []string) error {
	env = editPath(env, func(folders []string) []string {
		return slices.DeleteFunc(folders, func(folder string) bool {
			return filepath.Clean(folder) == filepath.Dir(shim)
		})
	})
	command := append([]string{filepath.Base(shim)}, args...)
	path := launchers.Find(command[0], env)
	if path == "" {
		return &job.StartError{Command: command[0], Cause: os.ErrNotExist}
	}
	if at := slices.Index(env, "_="+shim); at >= 0 {
		env[at] = "_=" + path
	}
	text, _ := os.ReadFile(shim) // Without a plan the launch stays as it is.
	_, word, _ := strings.Cut(string(text), "\n")
	launcher := job.Program{Path: path, Args: command, Env: env}
	if plan, err := Decode(word); err == nil {
		switch l := launchers.Parse(command, env); {
		case l != nil && (l.Spreads() || plan.TracerPID == 0):
			launcher.Args = plan.Rewrite(l, command, env)
		case l == nil && launchers.OnlyPrints(args):
			plan.save(record{PID: os.Getpid()})
		case l == nil && plan.TracerPID == 0:
			plan.save(record{Launcher: command[0], PID: os.Getpid(), Fault: "its command line names no program"})
		}
	}
	return launcher.Exec()
}

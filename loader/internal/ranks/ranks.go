// Package ranks decides which processes are ranks, which help one, and which only launch.
package ranks

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// An Image is one process from its fork or exec to its exit or next exec.
type Image struct {
	Parent *Image
	PID    int
	// Forked is true until the process runs a program of its own.
	Forked  bool
	Program string
	Args    []string
	Env     map[string]string
	// What the image was seen to do.
	UsesMPI, UsesLibrary, DoesIO bool
}

// A Role is the rank that an image is or, as a Helper, works for.
type Role struct {
	Place
	Helper bool
}

var (
	launchers = regexp.MustCompile(`^(mpirun|mpiexec|orterun|orted|prterun|prte|prted|prun|hydra_\w+|srun|slurmstepd|` +
		`aprun|jsrun|palsd|flux|flux-shell|smpirun)($|[.-])`)
	wrappers = strings.Fields("sh bash dash zsh ksh csh tcsh env sudo su runuser time timeout nice nohup stdbuf setsid " +
		"taskset numactl unshare ssh sshd strace iotrace exe")
)

// IsLauncher is true for the programs that start ranks.
func (image *Image) IsLauncher() bool { return !image.UsesMPI && IsLauncher(image.Program) }

// IsLauncher is true for the names of programs that start ranks.
func IsLauncher(program string) bool { return launchers.MatchString(program) }

// IsLaunchersHelper is true for the programs that a launcher may leave running.
func IsLaunchersHelper(program string) bool { return program == "ssh" || program == "ssh-agent" }

// IsWrapper is true for the names of shells and other programs that only run a command.
func IsWrapper(program string) bool { return slices.Contains(wrappers, program) }

// A script runs under its own name, with its interpreter as the first argument.
func (image *Image) isWrapper() bool {
	return IsWrapper(image.Program) || len(image.Args) > 0 && IsWrapper(image.Args[0][strings.LastIndex(image.Args[0], "/")+1:])
}

// Assign gives roles to images, which must follow their parents. Programs that
// use MPI or an I/O library are ranks. Where a launcher's rank or the whole
// command has none, its other programs are, and failing those its shell.
func Assign(images []*Image, host string) map[*Image]Role {
	roles := assignPlaces(images, host)
	separateLaunches(images, roles)
	return roles
}

// separateLaunches numbers the jobs of different launchers that go by one name, as Hydra's do that use one port.
func separateLaunches(images []*Image, roles map[*Image]Role) {
	// A running process is described anew for each rank below it, so pids count.
	launches := map[string][]int{}
	for _, image := range images {
		role, ok := roles[image]
		proxy := image.launcher()
		if !ok || proxy == nil || !strings.HasPrefix(role.Job, "hydra-") {
			continue
		}
		mpiexec := 0
		if launcher := proxy.launcher(); launcher != nil {
			mpiexec = launcher.PID
		}
		if !slices.Contains(launches[role.Job], mpiexec) {
			launches[role.Job] = append(launches[role.Job], mpiexec)
		}
		if earlier := slices.Index(launches[role.Job], mpiexec); earlier > 0 {
			role.Job += fmt.Sprint("-", earlier+1)
			roles[image] = role
		}
	}
}

func assignPlaces(images []*Image, host string) map[*Image]Role {
	usesLibraries := func(image *Image) bool { return image.UsesMPI || image.UsesLibrary }
	roles := assign(images, host, usesLibraries)
	claimed := map[Place]bool{}
	for _, role := range roles {
		claimed[role.Place] = true
	}
	// A launcher inside a rank, as in the shell of srun --pty, passes on a place that is no program's.
	for _, image := range images {
		if place, placed := image.Place(); placed && image.IsLauncher() && !image.Forked {
			claimed[place] = true
		}
	}
	isSerial := len(roles) == 0 && !slices.ContainsFunc(images, (*Image).IsLauncher)
	// unclaimed names the rank, if any, that an image could stand in for.
	unclaimed := func(image *Image) (Place, bool) {
		place, placed := image.Place()
		return place, !claimed[place] && (placed || isSerial)
	}
	hasProgram := map[Place]bool{}
	for _, image := range images {
		if place, ok := unclaimed(image); ok && !image.isWrapper() && !image.Forked && (image.DoesIO || place.Job != "") {
			hasProgram[place] = true
		}
	}
	return assign(images, host, func(image *Image) bool {
		place, ok := unclaimed(image)
		return usesLibraries(image) || ok && (!image.isWrapper() && !image.Forked || !hasProgram[place])
	})
}

func assign(images []*Image, host string, isProgram func(*Image) bool) map[*Image]Role {
	roles, places := map[*Image]Role{}, map[*Image]Place{}
	plainJob := ""
	for _, image := range images {
		if image.IsLauncher() {
			continue
		}
		place, placed := image.Place()
		places[image] = place
		if role, ok := roles[image.Parent]; ok && places[image.Parent] == place {
			role.Helper = role.Helper || image.PID != image.Parent.PID
			roles[image] = role
			continue
		}
		if !isProgram(image) {
			continue
		}
		if !placed {
			// Each program with a library is a job, while a script's plain tools make one together.
			place = Place{Job: fmt.Sprintf("%s-%s-%d", image.Program, host, image.PID), Size: 1}
			if !image.UsesMPI && !image.UsesLibrary {
				if plainJob == "" {
					plainJob = place.Job
				}
				place.Job = plainJob
			}
		}
		roles[image] = Role{Place: place}
	}
	return roles
}

// Package ranks decides which processes are ranks, which help one, and which only launch.
package ranks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"iotrace/internal/launchers"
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

// IsLauncher is true for the programs that start ranks.
func (image *Image) IsLauncher() bool { return !image.UsesMPI && launchers.IsLauncher(image.Program) }

// A script runs under its own name, with its interpreter as the first argument.
func (image *Image) isWrapper() bool {
	return launchers.IsWrapper(image.Program) ||
		len(image.Args) > 0 && launchers.IsWrapper(image.Args[0][strings.LastIndex(image.Args[0], "/")+1:])
}

// Assign gives roles to images, which must follow their parents. Programs that use MPI or an I/O library are ranks,
// and what they start works for them. A launcher's rank that has no such program is its other programs, or else its
// shell. All programs of a command without MPI are one rank together, so that its time is the script's.
func Assign(images []*Image, host string) map[*Image]Role {
	roles := assignPlaces(images, host)
	separateLaunches(images, roles)
	return roles
}

// Scripts finds the shells whose programs are all one rank without MPI, and gives one of those programs for each.
func Scripts(images []*Image, roles map[*Image]Role) map[*Image]*Image {
	// commands holds each image's earliest ancestor below any launcher.
	commands, programs, isMixed := map[*Image]*Image{}, map[*Image]*Image{}, map[*Image]bool{}
	for _, image := range images {
		if image.IsLauncher() {
			isMixed[commands[image.Parent]] = true
			continue
		}
		command := cmp.Or(commands[image.Parent], image)
		commands[image] = command
		if role, ok := roles[image]; ok {
			programs[command] = cmp.Or(programs[command], image)
			isMixed[command] = isMixed[command] || image.UsesMPI || role.Place != roles[programs[command]].Place
		}
	}
	scripts := map[*Image]*Image{}
	for image, command := range commands {
		if _, isRank := roles[image]; !isRank && !isMixed[command] && programs[command] != nil {
			scripts[image] = programs[command]
		}
	}
	return scripts
}

// separateLaunches numbers the jobs of different launchers that go by one name.
func separateLaunches(images []*Image, roles map[*Image]Role) {
	// A running process is described anew for each rank below it, so pids count.
	launches := map[string][]int{}
	for _, image := range images {
		role, ok := roles[image]
		proxy := image.launcher()
		if !ok || proxy == nil || !launchers.MayRecur(role.Job) {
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
	users := libraryUsers(images)
	claimed := map[Place]bool{}
	for _, image := range images {
		// A launcher inside a rank, as in the shell of srun --pty, passes on a place that is no program's.
		if place, placed := image.Place(); placed && (users[image] || image.IsLauncher() && !image.Forked) {
			claimed[place] = true
		}
	}
	serial := !slices.ContainsFunc(images, func(image *Image) bool { return image.UsesMPI || image.IsLauncher() })
	// unclaimed names the rank, if any, that an image could stand in for.
	unclaimed := func(image *Image) (Place, bool) {
		place, placed := image.Place()
		return place, !claimed[place] && (placed || serial)
	}
	isTool := func(image *Image) bool { return !image.isWrapper() && !image.Forked }
	hasProgram := map[Place]bool{}
	for _, image := range images {
		if place, ok := unclaimed(image); ok && (users[image] || isTool(image) && (image.DoesIO || place.Job != "")) {
			hasProgram[place] = true
		}
	}
	return assign(images, host, serial, func(image *Image) bool {
		place, ok := unclaimed(image)
		return users[image] || ok && (isTool(image) || !hasProgram[place])
	})
}

// libraryUsers holds the images that use MPI or an I/O library, and the programs whose workers use the library for
// them. A program that starts an MPI program is only its wrapper.
func libraryUsers(images []*Image) map[*Image]bool {
	users, wrapsMPI, hasWorker := map[*Image]bool{}, map[*Image]bool{}, map[*Image]bool{}
	for _, image := range slices.Backward(images) {
		if image.IsLauncher() {
			continue
		}
		leads := hasWorker[image] && !wrapsMPI[image] && !image.isWrapper() && !image.Forked
		users[image] = image.UsesMPI || image.UsesLibrary || leads
		if parent := image.Parent; parent != nil && parent.announced() == image.announced() {
			wrapsMPI[parent] = wrapsMPI[parent] || wrapsMPI[image] || image.UsesMPI
			hasWorker[parent] = hasWorker[parent] || hasWorker[image] || image.UsesLibrary
		}
	}
	return users
}

func assign(images []*Image, host string, serial bool, isProgram func(*Image) bool) map[*Image]Role {
	roles, places := map[*Image]Role{}, map[*Image]Place{}
	// commands holds each image's earliest traced ancestor, and serialJobs the job of all that descend from it.
	commands, serialJobs := map[*Image]*Image{}, map[*Image]string{}
	for _, image := range images {
		if image.IsLauncher() {
			continue
		}
		place, placed := image.Place()
		command := cmp.Or(commands[image.Parent], image)
		places[image], commands[image] = place, command
		if role, ok := roles[image.Parent]; ok && places[image.Parent] == place {
			role.Helper = role.Helper || image.PID != image.Parent.PID
			roles[image] = role
			continue
		}
		if !isProgram(image) {
			continue
		}
		if !placed {
			place = Place{Job: fmt.Sprintf("%s-%s-%d", image.Program, host, image.PID), Size: 1}
			if serial {
				place.Job = cmp.Or(serialJobs[command], place.Job)
				serialJobs[command] = place.Job
			}
		}
		roles[image] = Role{Place: place}
	}
	return roles
}

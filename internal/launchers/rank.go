package launchers

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// openMPIJobKey is random, unlike Open MPI 4's short job number.
const openMPIJobKey = "OMPI_MCA_orte_precondition_transports"

// A Place is a rank of a job, as a launcher announces it. Size is 0 if the launcher does not tell.
type Place struct {
	Job        string
	Rank, Size int
}

// A Process is a launcher's command or daemon.
type Process struct {
	PID     int
	Program string
	Args    []string
}

// An origin is how a process was started: its environment, and the launchers among its ancestors, nearest first.
type origin struct {
	env      map[string]string
	starters []Process
}

// Variables lists the environment variables that PlaceOf and SchedulerJob read.
func Variables() []string {
	return column(func(l *launcher) string { return l.rank + " " + l.size + " " + l.jobVariables + " " + l.batchJob })
}

// SchedulerJob returns the batch scheduler's ID for the job that an environment belongs to, if any.
func SchedulerJob(env map[string]string) string {
	return origin{env: env}.first(strings.Join(column(func(l *launcher) string { return l.batchJob }), " "))
}

// ABIs lists the families of MPI libraries whose launchers have set their variables in an environment.
func ABIs(env []string) []string {
	o := origin{env: Environment(env)}
	return column(func(l *launcher) string { return listIf(o.first(l.rank) != "", l.abi) })
}

// Environment maps the names of variables to their values.
func Environment(entries []string) map[string]string {
	env := map[string]string{}
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	return env
}

// PlaceOf says which rank an environment names, if any. The starters are the launchers among the process's ancestors,
// nearest first.
func PlaceOf(env map[string]string, starters []Process) (Place, bool) {
	place, row := origin{env, starters}.place()
	return place, row != nil
}

func (o origin) place() (Place, *launcher) {
	for i := range table {
		row := &table[i]
		rank := o.first(row.rank)
		if rank == "" {
			continue
		}
		job := row.job(o)
		if job == "" {
			continue
		}
		number, err := strconv.ParseUint(rank, 10, 31)
		if err != nil {
			break
		}
		size := o.first(row.size)
		if isSlurmStep(job) {
			size = cmp.Or(size, o.env["SLURM_STEP_NUM_TASKS"])
		}
		return Place{Job: job, Rank: int(number), Size: count(size)}, row
	}
	return Place{}, nil
}

func (o origin) first(variables string) string {
	for name := range strings.FieldsSeq(variables) {
		if value := o.env[name]; value != "" {
			return value
		}
	}
	return ""
}

// count is 0 for what is missing or absurd.
func count(text string) int {
	number, err := strconv.ParseUint(text, 10, 24)
	if err != nil {
		return 0
	}
	return int(number)
}

// hydraJob is where the nearest Hydra proxy reaches its mpiexec, which all nodes have in common.
func hydraJob(o origin) string {
	if len(o.starters) == 0 || o.starters[0].Program != "hydra_pmi_proxy" {
		return ""
	}
	if proxy := o.starters[0]; proxy.option("--control-port") != "" {
		return "hydra-" + proxy.option("--control-port") + "." + proxy.option("--pgid")
	}
	// Intel's proxies are not told on their command line.
	if id := o.env["I_MPI_HYDRA_UUID"]; id != "" {
		return "hydra-" + id
	}
	return o.starterName()
}

// MayRecur is true for a job's name that the next launch can have too, as Hydra's have that use one port.
func MayRecur(job string) bool { return strings.HasPrefix(job, "hydra-") }

func (p Process) option(name string) string {
	if at := slices.Index(p.Args, name); at >= 0 && at+1 < len(p.Args) {
		return p.Args[at+1]
	}
	return ""
}

func openMPIJob(o origin) string {
	key, _, _ := strings.Cut(o.env[openMPIJobKey], "-")
	return strings.TrimSuffix(fmt.Sprintf("ompi-%s-%.8s", o.env["PMIX_NAMESPACE"], key), "-")
}

func pmiJob(o origin) string { return cmp.Or(o.env["PMIX_NAMESPACE"], slurmStep(o), o.starterName()) }

func slurmStep(o origin) string {
	// The steps of a batch script and of salloc's shell have the highest numbers, and no ranks.
	if _, err := strconv.ParseUint(o.env["SLURM_STEP_ID"], 10, 31); err != nil {
		return ""
	}
	return "slurm-" + o.env["SLURM_JOB_ID"] + "." + o.env["SLURM_STEP_ID"]
}

// isSlurmStep is true for the names from slurmStep, and for those of Slurm's PMIx plugin.
func isSlurmStep(job string) bool {
	return strings.HasPrefix(job, "slurm-") || strings.HasPrefix(job, "slurm.")
}

func (o origin) starterName() string {
	if len(o.starters) == 0 {
		return "mpi"
	}
	return fmt.Sprintf("%s-%d", o.starters[0].Program, o.starters[0].PID)
}

// A Rank is this process's place, with what it needs to know about its node. What the launcher does not tell is 0.
type Rank struct {
	Place
	// LocalSize counts the job's ranks on this node, and LauncherPID is the process that starts them.
	LocalSize, LauncherPID int
	// LauncherWaits is true if the launcher runs until nobody holds a rank's stderr open.
	LauncherWaits bool
}

// firstPIDNamespace has this name on every kernel.
const firstPIDNamespace = "pid:[4026531836]"

// Self tells whether a launcher started this process as a rank. It takes the environment, because a process with file
// capabilities cannot read its own from /proc.
func Self(entries []string) (Rank, bool) {
	o := origin{env: Environment(entries)}
	for process, stat := range Ancestors {
		const forkedWithoutExec = 0x40
		if IsLauncher(stat.Comm) && stat.Flags&forkedWithoutExec == 0 {
			args, _ := process.CmdLine() // Only Hydra's name for the job depends on them.
			o.starters = append(o.starters, Process{stat.PID, stat.Comm, args})
		}
	}
	return o.rank()
}

// Ancestors yields this process's parent, and so on up to the child of init.
func Ancestors(yield func(procfs.Proc, procfs.ProcStat) bool) {
	for pid := os.Getppid(); pid > 1; {
		process, err := procfs.NewProc(pid)
		stat, _ := process.Stat() // A process that has gone has no parent.
		if err != nil || !yield(process, stat) {
			return
		}
		pid = stat.PPID
	}
}

func (o origin) rank() (rank Rank, found bool) {
	place, row := o.place()
	if rank.Place = place; row != nil {
		if rank.LocalSize = count(o.first(row.localSize)); o.first(row.nodes) == "1" {
			rank.LocalSize = place.Size
		}
	}
	if rank.LocalSize == 0 && isSlurmStep(place.Job) && o.env["SLURM_HET_SIZE"] == "" {
		rank.LocalSize = tasksOnNode(o.env["SLURM_STEP_TASKS_PER_NODE"], count(o.env["SLURM_NODEID"]))
	}
	if len(o.starters) > 0 {
		rank.LauncherPID, rank.LauncherWaits = o.starters[0].PID, rowOf(o.starters[0].Program).waitsForOutput
	} else if pids, _ := os.Readlink("/proc/self/ns/pid"); pids != firstPIDNamespace {
		rank.LocalSize = 0 // The node's other ranks may each be in a container of their own.
	}
	return rank, row != nil
}

// tasksOnNode reads a list such as 4(x3),1.
func tasksOnNode(list string, node int) int {
	for run := range strings.SplitSeq(list, ",") {
		tasks, repeats, _ := strings.Cut(strings.TrimSuffix(run, ")"), "(x")
		if node -= max(count(repeats), 1); node < 0 {
			return count(tasks)
		}
	}
	return 0
}

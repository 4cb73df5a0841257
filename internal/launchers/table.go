// Package launchers holds all that iotrace knows of MPI launchers and batch schedulers: their programs, the variables
// that they give to ranks, and how to read and rewrite their command lines. A new one is a row of the table.
package launchers

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A launcher is one row of the table. Each string is a list of words, and an empty one means that nothing is known.
type launcher struct {
	// commands are what a user types, and daemons the other programs that take part in starting ranks.
	commands, daemons string
	// companion is a program that is installed beside a plain mpirun or mpiexec of this kind.
	companion string
	// syntax is nil if iotrace cannot rewrite the commands.
	syntax *syntax
	// isRemote is true if the ranks never descend from the command, even on its own node.
	isRemote bool
	// usage is how to trace under a remote command, if that is not simply to put iotrace after it.
	usage string
	// waitsForOutput is true if the launcher runs until nobody holds a rank's stderr open.
	waitsForOutput bool
	// toleratesStops is true if the programs are known to carry on quietly when a child is stopped.
	toleratesStops bool
	// abi is OpenMPI or MPICH, if the variables of the rank tell which libraries can talk to the launcher.
	abi string

	// The variables that give a rank its number, the job's size, the number of ranks on its node and the number
	// of nodes. The first that is set counts.
	rank, size, localSize, nodes string
	// job names the job, the same on every node, from jobVariables. It returns nothing if the rank is not this
	// launcher's after all.
	job          func(origin) string
	jobVariables string
	// batchJob is the variable with a scheduler's ID for the job.
	batchJob string

	// The variables that list the hosts of an allocation, and those that name a file of them.
	hostLists, hostFiles string
}

// The two families of MPI libraries.
const (
	OpenMPI = "openmpi"
	MPICH   = "mpich"
)

// table is searched from the top for a process's rank. Launchers nest, as mpirun does in a Slurm allocation, so the
// innermost kinds come first.
var table = []launcher{
	{ // Hydra, the launcher of MPICH, MVAPICH and Intel MPI
		commands: "mpiexec.hydra mpirun.mpich mpiexec.mpich", daemons: "hydra_pmi_proxy hydra_bstrap_proxy",
		companion: "mpiexec.hydra", syntax: hydra, waitsForOutput: true, toleratesStops: true, abi: MPICH,
		rank: "PMI_RANK PMI_ID", size: "PMI_SIZE", localSize: "MPI_LOCALNRANKS",
		job: hydraJob, jobVariables: "I_MPI_HYDRA_UUID",
		hostFiles: "HYDRA_HOST_FILE I_MPI_HYDRA_HOST_FILE",
	},
	{ // Open MPI
		commands: "mpirun.openmpi mpiexec.openmpi orterun prterun", daemons: "orted prte prted",
		companion: "ompi_info", syntax: openMPI, waitsForOutput: true, toleratesStops: true, abi: OpenMPI,
		rank: "OMPI_COMM_WORLD_RANK", size: "OMPI_COMM_WORLD_SIZE", localSize: "OMPI_COMM_WORLD_LOCAL_SIZE",
		job: openMPIJob, jobVariables: "PMIX_NAMESPACE " + openMPIJobKey,
		hostLists: "OMPI_MCA_orte_default_dash_host",
		hostFiles: "OMPI_MCA_orte_default_hostfile PRTE_MCA_prte_default_hostfile",
	},
	{ // HPE Cray's PALS, and the plugins with which Slurm and Flux stand in for it
		daemons: "palsd", toleratesStops: true, abi: MPICH,
		rank: "PALS_RANKID", size: "PMI_SIZE FLUX_JOB_SIZE", localSize: "PALS_LOCAL_SIZE PMI_LOCAL_SIZE",
		nodes: "FLUX_JOB_NNODES",
		job:   func(o origin) string { return "pals-" + o.env["PALS_APID"] }, jobVariables: "PALS_APID",
	},
	{ // Flux
		commands: "flux", daemons: "flux-shell", isRemote: true, toleratesStops: true,
		usage: "flux run iotrace -o DIR -- ./app",
		rank:  "FLUX_TASK_RANK", size: "FLUX_JOB_SIZE", nodes: "FLUX_JOB_NNODES",
		job: func(o origin) string { return "flux-" + o.env["FLUX_JOB_ID"] }, jobVariables: "FLUX_JOB_ID",
		batchJob: "FLUX_JOB_ID",
	},
	{ // Any other launcher that speaks PMI or PMIx
		commands: "mpirun mpiexec", syntax: standardMPI, waitsForOutput: true, toleratesStops: true,
		rank: "PMIX_RANK PMI_RANK PMI_ID", size: "PMI_SIZE", localSize: "PMI_LOCAL_SIZE",
		job: pmiJob, jobVariables: "PMIX_NAMESPACE",
	},
	{ // Slurm
		commands: "srun", daemons: "slurmstepd", syntax: slurm, isRemote: true, toleratesStops: true,
		rank: "SLURM_PROCID", size: "SLURM_STEP_NUM_TASKS", job: slurmStep, jobVariables: "SLURM_JOB_ID SLURM_STEP_ID",
		batchJob: "SLURM_JOB_ID", hostLists: "SLURM_JOB_NODELIST SLURM_NODELIST",
	},
	{commands: "prun", isRemote: true}, // Open MPI's persistent daemons
	{commands: "sbatch qsub bsub", isRemote: true, usage: "iotrace -- mpirun ./app, inside the batch script"},
	{commands: "mpirun_rsh", daemons: "mpispawn"},                                   // MVAPICH 2
	{commands: "aprun", isRemote: true},                                             // Cray's ALPS
	{commands: "jsrun", isRemote: true},                                             // IBM's Job Step Manager
	{commands: "smpirun"},                                                           // SimGrid
	{batchJob: "PBS_JOBID", hostFiles: "PBS_NODEFILE"},                              // PBS and Torque
	{hostFiles: "LOADL_HOSTFILE"},                                                   // LoadLeveler
	{hostFiles: "PE_HOSTFILE"},                                                      // Grid Engine
	{batchJob: "COBALT_JOBID", hostFiles: "COBALT_NODEFILE"},                        // Cobalt
	{batchJob: "LSB_JOBID", hostLists: "LSB_HOSTS", hostFiles: "LSB_DJOB_HOSTFILE"}, // LSF
}

// column joins one list of all rows, without repeats.
func column(of func(*launcher) string) (words []string) {
	for i := range table {
		for word := range strings.FieldsSeq(of(&table[i])) {
			if !slices.Contains(words, word) {
				words = append(words, word)
			}
		}
	}
	return words
}

func listIf(condition bool, list string) string {
	if condition {
		return list
	}
	return ""
}

func has(list, word string) bool {
	for listed := range strings.FieldsSeq(list) {
		if listed == word {
			return true
		}
	}
	return false
}

// kernelName is a program's name as the kernel keeps it.
func kernelName(program string) string { return program[:min(len(program), 15)] }

var byProgram = func() map[string]*launcher {
	rows := map[string]*launcher{}
	for i, row := range table {
		for program := range strings.FieldsSeq(row.commands + " " + row.daemons) {
			rows[kernelName(program)] = &table[i]
		}
	}
	return rows
}()

// rowOf also knows a program with a suffix, such as mpirun.real or flux-job. It returns nil for any other.
func rowOf(program string) *launcher {
	if row := byProgram[kernelName(program)]; row != nil {
		return row
	}
	if end := strings.IndexAny(program, ".-"); end > 0 {
		return byProgram[program[:end]]
	}
	return nil
}

// IsLauncher is true for the names of programs that start ranks.
func IsLauncher(program string) bool { return rowOf(program) != nil }

// Commands lists the launchers whose command lines Parse can read.
func Commands() []string {
	return column(func(l *launcher) string { return listIf(l.syntax != nil, l.commands) })
}

// identify tells which MPI a plain mpirun belongs to, by the file that it links to or else by the programs beside it.
func identify(name, path string) *launcher {
	path, _ = filepath.EvalSymlinks(path) // The name may still tell.
	for _, row := range []*launcher{rowOf(name), rowOf(filepath.Base(path))} {
		if row != nil && row.syntax != nil && row.syntax != standardMPI {
			return row
		}
	}
	for i, row := range slices.Backward(table) {
		if row.companion != "" && isBeside(path, row.companion) {
			return &table[i]
		}
	}
	return rowOf(name)
}

func isBeside(path, program string) bool {
	path, _ = filepath.EvalSymlinks(path)
	_, err := os.Stat(filepath.Join(filepath.Dir(path), program))
	return err == nil
}

package ranks

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Variables lists the environment variables that tell a process's rank and job.
func Variables() []string {
	return []string{
		"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMIX_NAMESPACE", openMPIJobKey,
		"PMI_RANK", "PMI_ID", "PMI_SIZE", "PALS_RANKID", "PALS_APID", "FLUX_TASK_RANK", "FLUX_JOB_ID", "FLUX_JOB_SIZE",
		"SLURM_PROCID", "SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_STEP_NUM_TASKS",
	}
}

// openMPIJobKey is random, unlike Open MPI 4's short job number.
const openMPIJobKey = "OMPI_MCA_orte_precondition_transports"

// A Place is a rank of a job, as a launcher announces it.
type Place struct {
	Job        string
	Rank, Size int
}

// Place says which rank the image's environment names, if any.
func (image *Image) Place() (Place, bool) {
	place := image.announced()
	if place.Job == "" {
		return Place{}, false
	}
	place.Job = cmp.Or(image.markedJob(), place.Job)
	return place, true
}

// markedJob is the name that iotrace gave to a launch, on the command line of the wrapper around each rank.
func (image *Image) markedJob() string {
	for ; image != nil && (!image.IsLauncher() || image.Forked); image = image.Parent {
		if image.IsLauncher() || len(image.Args) < 3 {
			continue
		}
		if job, ok := strings.CutPrefix(strings.TrimPrefix(image.Args[2], ": "), "iotrace-job="); ok {
			job, _, _ = strings.Cut(job, ";")
			return job
		}
	}
	return ""
}

// announced has no Job outside a launcher. Launchers nest, as with mpirun in a
// Slurm allocation, so the innermost kinds come first.
func (image *Image) announced() Place {
	env := image.Env
	step := ""
	// The steps of a batch script and of salloc's shell have the highest numbers, and no ranks.
	if _, err := strconv.ParseUint(env["SLURM_STEP_ID"], 10, 31); err == nil {
		step = "slurm-" + env["SLURM_JOB_ID"] + "." + env["SLURM_STEP_ID"]
	}
	var rank, size, job string
	switch hydra := image.hydraJob(); {
	case hydra != "" && cmp.Or(env["PMI_RANK"], env["PMI_ID"]) != "":
		rank, size, job = cmp.Or(env["PMI_RANK"], env["PMI_ID"]), env["PMI_SIZE"], hydra
	case env["OMPI_COMM_WORLD_RANK"] != "":
		key, _, _ := strings.Cut(env[openMPIJobKey], "-")
		rank, size, job = env["OMPI_COMM_WORLD_RANK"], env["OMPI_COMM_WORLD_SIZE"], "ompi-"+env["PMIX_NAMESPACE"]
		job = strings.TrimSuffix(job+"-"+key[:min(len(key), 8)], "-")
	case env["PALS_RANKID"] != "":
		rank, size, job = env["PALS_RANKID"], env["PMI_SIZE"], "pals-"+env["PALS_APID"]
	case env["FLUX_TASK_RANK"] != "":
		rank, size, job = env["FLUX_TASK_RANK"], env["FLUX_JOB_SIZE"], "flux-"+env["FLUX_JOB_ID"]
	case cmp.Or(env["PMIX_RANK"], env["PMI_RANK"], env["PMI_ID"]) != "":
		rank, size = cmp.Or(env["PMIX_RANK"], env["PMI_RANK"], env["PMI_ID"]), env["PMI_SIZE"]
		if job = cmp.Or(env["PMIX_NAMESPACE"], step, image.launcherName()); step != "" {
			size = cmp.Or(size, env["SLURM_STEP_NUM_TASKS"])
		}
	case step != "":
		rank, size, job = env["SLURM_PROCID"], env["SLURM_STEP_NUM_TASKS"], step
	}
	number, err := strconv.ParseUint(rank, 10, 31)
	if err != nil {
		return Place{}
	}
	count, _ := strconv.ParseUint(size, 10, 24) // Some launchers give no size.
	if size == "" || count >= 1<<24-1 {
		count = 0
	}
	return Place{Job: job, Rank: int(number), Size: int(count)}
}

// hydraJob is where the nearest Hydra proxy reaches its mpiexec, which all nodes have in common.
func (image *Image) hydraJob() string {
	proxy := image.launcher()
	if proxy == nil || proxy.Program != "hydra_pmi_proxy" {
		return ""
	}
	option := func(name string) string {
		if at := slices.Index(proxy.Args, name); at >= 0 && at+1 < len(proxy.Args) {
			return proxy.Args[at+1]
		}
		return ""
	}
	if port := option("--control-port"); port != "" {
		return "hydra-" + port + "." + option("--pgid")
	}
	return image.launcherName()
}

// launcher is the nearest ancestor that starts ranks.
func (image *Image) launcher() *Image {
	ancestor := image.Parent
	for ancestor != nil && (!ancestor.IsLauncher() || ancestor.Forked) {
		ancestor = ancestor.Parent
	}
	return ancestor
}

func (image *Image) launcherName() string {
	if launcher := image.launcher(); launcher != nil {
		return fmt.Sprintf("%s-%d", launcher.Program, launcher.PID)
	}
	return "mpi"
}

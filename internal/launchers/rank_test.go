package launchers

import (
	"slices"
	"strings"
	"testing"
)

// variables keeps only those that a tracer is told to collect, and any further ones.
func variables(text string, further ...string) map[string]string {
	env := map[string]string{}
	for entry := range strings.FieldsSeq(text) {
		if name, value, _ := strings.Cut(entry, "="); slices.Contains(append(Variables(), further...), name) {
			env[name] = value
		}
	}
	return env
}

func TestPlace(t *testing.T) {
	const step = " SLURM_JOB_ID=7 SLURM_STEP_ID=2 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2"
	for env, want := range map[string]Place{
		"":                              {},
		"SLURM_JOB_ID=7 SLURM_PROCID=0": {},
		"SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_STEP_ID=4294967290": {},
		"PMI_RANK=-1":                  {},
		"PMI_RANK=two":                 {},
		step:                           {"slurm-7.2", 1, 2},
		"PMI_RANK=1 PMI_SIZE=2" + step: {"slurm-7.2", 1, 2},
		"PMIX_RANK=1 PMIX_NAMESPACE=slurm.pmix.7.2" + step:                            {"slurm.pmix.7.2", 1, 2},
		"OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8 PMIX_NAMESPACE=n" + step:       {"ompi-n", 5, 8},
		"OMPI_COMM_WORLD_RANK=0 PMIX_NAMESPACE=9 " + openMPIJobKey + "=0123456789-ab": {"ompi-9-01234567", 0, 0},
		"PALS_RANKID=3 PALS_APID=x PMI_SIZE=4":                                        {"pals-x", 3, 4},
		"FLUX_TASK_RANK=3 FLUX_JOB_ID=f FLUX_JOB_SIZE=99999999999":                    {"flux-f", 3, 0},
	} {
		if got, placed := PlaceOf(variables(env), nil); got != want || placed != (want.Job != "") {
			t.Errorf("%s: got %v, want %v", env, got, want)
		}
	}
}

func TestARankKnowsItsNode(t *testing.T) {
	starters := []Process{{7, "hydra_pmi_proxy", strings.Fields("proxy --control-port h:1 --pgid 0")},
		{5, "slurmstepd", nil}}
	env := variables("PMI_RANK=3 PMI_SIZE=8 MPI_LOCALNRANKS=4 OMPI_COMM_WORLD_LOCAL_SIZE=1", "MPI_LOCALNRANKS",
		"OMPI_COMM_WORLD_LOCAL_SIZE")
	if got, _ := (origin{env, starters}).rank(); got != (Rank{Place{"hydra-h:1.0", 3, 8}, 4, 7, true}) {
		t.Errorf("got %v", got)
	}
}

func TestTasksOnNode(t *testing.T) {
	for node, want := range []int{4, 4, 4, 1, 2, 2, 0} {
		if got := tasksOnNode("4(x3),1,2(x2)", node); got != want {
			t.Errorf("node %d: got %d, want %d", node, got, want)
		}
	}
}

func TestLaunchersThatStandInForOthers(t *testing.T) {
	proxy := []Process{{7, "hydra_pmi_proxy", strings.Fields("proxy --usize -1")}}
	for text, want := range map[string]Rank{
		"PMI_RANK=1 PMI_SIZE=4 I_MPI_HYDRA_UUID=u": {Place: Place{"hydra-u", 1, 4}},
		"PALS_RANKID=1 PALS_APID=7.0 PMI_SIZE=4 PMI_LOCAL_SIZE=4": {Place: Place{"pals-7.0", 1, 4},
			LocalSize: 4},
		"PALS_RANKID=1 PALS_APID=f FLUX_TASK_RANK=1 FLUX_JOB_SIZE=4": {Place: Place{"pals-f", 1, 4}},
		"FLUX_TASK_RANK=1 FLUX_JOB_ID=f FLUX_JOB_SIZE=4 FLUX_JOB_NNODES=1": {Place: Place{"flux-f", 1, 4},
			LocalSize: 4},
	} {
		got, _ := origin{variables(text, "PMI_LOCAL_SIZE", "FLUX_JOB_NNODES"), proxy}.rank()
		if got.Place != want.Place || got.LocalSize != want.LocalSize {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
}

func TestJobOfCgroup(t *testing.T) {
	const scope = "/system.slice/slurmstepd.scope"
	titles := map[string]string{scope + "/s8G5M22WGXB100/step_extern": "slurmstepd: [77.extern stepmgr]"}
	for path, want := range map[string]string{
		scope + "/job_12/step_0/user/task_1":                    "12 step_0/user/task_1",
		"/slurm/uid_5/job_12":                                   "12 ",
		scope + "/s8G5M22WGXB100/step_extern/user/task_special": "77 step_extern",
		scope + "/s8G5M22WGXB100/step_1/user/task_0":            " ",
		"/user.slice/job_shop":                                  " ",
	} {
		if id, below := jobOfCgroup(path, func(step string) string { return titles[step] }); id+" "+below != want {
			t.Errorf("%s: got %q and %q, want %q", path, id, below, want)
		}
	}
}

package hosts

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

const slurmConfiguration = `ClusterName=test
SlurmctldHost=login
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=%s
StateSaveLocation=/run/slurmctld
SlurmdSpoolDir=/run/slurmd
SlurmctldLogFile=/run/slurmctld.log
SlurmdLogFile=/run/slurmd.log
FirstJobId=%d
MailProg=/bin/true
ProctrackType=proctrack/%s
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=a,b,c CPUs=4
PartitionName=all Nodes=ALL Default=YES
`

// StartSlurm starts munged and slurmctld on the login host, and slurmd on the nodes.
// Slurm tracks processes by cgroup where this machine allows that.
func (c *Cluster) StartSlurm() (hasCgroups bool) {
	c.t.Helper()
	testenv.RequireTools(c.t, "/usr/sbin/munged", "/usr/sbin/slurmctld", "/usr/sbin/slurmd", "srun", "sinfo")
	socket := c.config.Path("munge")
	tracking := "linuxproc"
	if hasCgroups = c.giveFreezers(); hasCgroups {
		tracking = "cgroup"
	}
	// Clusters on one machine see each other's processes, so their jobs need different numbers.
	c.config.Write("slurm.conf",
		fmt.Appendf(nil, slurmConfiguration, socket, c.holders[Login]%(1<<16)*1000+1, tracking))
	c.Shell(Login, `umask 077; head -c 128 /dev/urandom >/run/munge.key
		/usr/sbin/munged --force --key-file /run/munge.key --log-file /run/munge.log --pid-file /run/munge.pid \
			--seed-file /run/munge.seed --socket `+socket+`
		mkdir /run/slurmctld; /usr/sbin/slurmctld`)
	for _, node := range Nodes {
		c.Shell(node, "mkdir /run/slurmd; /usr/sbin/slurmd")
	}
	c.AwaitIdle()
	return hasCgroups
}

// AwaitIdle waits until all nodes can take a job. Slurm passes over a node that is still cleaning up after the last.
func (c *Cluster) AwaitIdle() {
	c.t.Helper()
	for start := time.Now(); c.Shell(Login,
		"sinfo --noheader --format '%D %t'") != "3 idle\n"; time.Sleep(100 * time.Millisecond) {
		if time.Since(start) > harness.Timeout {
			c.t.Fatalf("Slurm's nodes are not idle:\n%s", c.Shell(Nodes[0], "cat /run/slurmd.log"))
		}
	}
}

// giveFreezers shows each node a part of the version 1 freezer as the whole. Version 2 would need systemd on each.
func (c *Cluster) giveFreezers() bool {
	const freezer = "/sys/fs/cgroup/freezer"
	if _, err := os.Stat(freezer + "/tasks"); err != nil {
		return false
	}
	c.config.Write("cgroup.conf", []byte("CgroupPlugin=cgroup/v1\n"))
	for _, node := range Nodes {
		own, err := os.MkdirTemp(freezer, "iotrace-test-")
		harness.Check(c.t, err)
		c.Shell(node, fmt.Sprintf("mount --bind %s %s", own, freezer))
		c.t.Cleanup(func() {
			// A cgroup can go only once its processes have.
			for start := time.Now(); time.Since(start) < harness.Timeout; time.Sleep(10 * time.Millisecond) {
				Kill(slices.DeleteFunc(processesIn(namespaceOf(c.holders[node])),
					func(pid int) bool { return pid == c.holders[node] }))
				if exec.Command("find", own, "-depth", "-type", "d", "-delete").Run() == nil {
					return
				}
			}
			c.t.Errorf("the cgroup %s could not be removed", own)
		})
	}
	return true
}

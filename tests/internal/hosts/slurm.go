package hosts

import (
	"fmt"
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
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=a,b,c CPUs=4
PartitionName=all Nodes=ALL Default=YES
`

// StartSlurm starts munged and slurmctld on the login host, and slurmd on the nodes.
func (c *Cluster) StartSlurm() {
	c.t.Helper()
	testenv.RequireTools(c.t, "/usr/sbin/munged", "/usr/sbin/slurmctld", "/usr/sbin/slurmd", "srun", "sinfo")
	socket := c.config.Path("munge")
	c.config.Write("slurm.conf", fmt.Appendf(nil, slurmConfiguration, socket))
	c.Shell(Login, `umask 077; head -c 128 /dev/urandom >/run/munge.key
		/usr/sbin/munged --force --key-file /run/munge.key --log-file /run/munge.log --pid-file /run/munge.pid \
			--seed-file /run/munge.seed --socket `+socket+`
		mkdir /run/slurmctld; /usr/sbin/slurmctld`)
	for _, node := range Nodes {
		c.Shell(node, "mkdir /run/slurmd; /usr/sbin/slurmd")
	}
	for start := time.Now(); c.Shell(Login, "sinfo --noheader --format '%D %t'") != "3 idle\n"; time.Sleep(100 * time.Millisecond) {
		if time.Since(start) > harness.Timeout {
			c.t.Fatalf("Slurm's nodes did not come up:\n%s", c.Shell(Nodes[0], "cat /run/slurmd.log"))
		}
	}
}

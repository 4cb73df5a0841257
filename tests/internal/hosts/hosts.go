// Package hosts makes a cluster out of namespaces: a login host, and three hosts
// with an sshd each. They are joined by a bridge that reaches nothing else.
package hosts

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

// Login is the host on which commands are typed.
const Login = "login"

// Nodes are the hosts that have daemons.
var Nodes = []string{"a", "b", "c"}

// A Cluster lasts as long as the test that made it.
type Cluster struct {
	// Shared is a folder that all hosts see.
	Shared string

	t       *testing.T
	config  harness.Workspace
	holders map[string]int
}

// New makes the hosts. Each has its own /tmp, but for the given folders and the built programs.
func New(t *testing.T, shared ...string) *Cluster {
	t.Helper()
	testenv.RequireRoot(t)
	testenv.RequireTools(t, "unshare", "nsenter", "ip", "ssh", "ssh-keygen", "/usr/sbin/sshd")
	c := &Cluster{t: t, config: harness.NewWorkspace(t), Shared: harness.NewWorkspace(t).Dir, holders: map[string]int{}}
	c.configure()
	shared = append(shared, c.Shared, filepath.Dir(harness.Iotrace(t)))
	for i, name := range append([]string{Login}, Nodes...) {
		c.holders[name] = c.boot(name, shared)
		if name == Login {
			c.Shell(Login, "ip link add eth0 type bridge")
		} else {
			c.Shell(Login,
				fmt.Sprintf("ip link add %s0 master eth0 up type veth peer eth0 netns %d", name, c.holders[name]))
		}
		c.Shell(name, fmt.Sprintf("ip address add 10.0.0.%d/24 dev eth0; ip link set eth0 up", i+1))
		if name != Login {
			c.Shell(name, "/usr/sbin/sshd -f "+c.config.Path("sshd_config"))
		}
	}
	return c
}

// boot returns the pid that holds a new host's namespaces. It lives to the end, so that no other namespace takes their
// numbers.
func (c *Cluster) boot(name string, shared []string) int {
	holder := exec.Command("unshare", harness.Args("--net", "--uts", "--mount",
		testenv.Path("tests/internal/hosts/host.sh"), name, c.config.Dir, shared)...)
	holder.Stderr = os.Stderr
	_, err := holder.StdinPipe()
	harness.Check(c.t, err)
	output, err := holder.StdoutPipe()
	harness.Check(c.t, errors.Join(err, holder.Start()))
	_, err = output.Read(make([]byte, 16))
	harness.Check(c.t, err)
	c.t.Cleanup(func() {
		Kill(processesIn(namespaceOf(holder.Process.Pid)))
		_ = holder.Wait()
	})
	return holder.Process.Pid
}

func (c *Cluster) configure() {
	key := c.config.Path("key")
	c.config.Run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
	c.config.Write("hosts", []byte("127.0.0.1 localhost\n10.0.0.1 login\n10.0.0.2 a\n10.0.0.3 b\n10.0.0.4 c\n"))
	c.config.Write("known_hosts", append([]byte("* "), c.config.Read("key.pub")...))
	c.config.Write("ssh_config", fmt.Appendf(nil, `IdentityFile %s
IdentitiesOnly yes
IdentityAgent none
BatchMode yes
UserKnownHostsFile %s
KexAlgorithms curve25519-sha256
`, key, c.config.Path("known_hosts")))
	c.config.Write("sshd_config", fmt.Appendf(nil, `HostKey %s
AuthorizedKeysFile %[1]s.pub
PermitRootLogin prohibit-password
PasswordAuthentication no
StrictModes no
SetEnv HOME=/tmp
`, key))
}

// On returns the words that run a command on a host, in a folder of that host's.
func (c *Cluster) On(host, folder string) []string {
	return harness.Args("nsenter", "--target", c.holders[host], "--net", "--uts", "--mount", "env", "--chdir", folder,
		"--unset=SUDO_UID", "--unset=TMPDIR", "PWD="+folder, "SLURM_CONF="+c.config.Path("slurm.conf"),
		// Over TCP, MPICH 4.0 often hangs in MPI_Finalize. System V memory reaches across these hosts.
		"UCX_TLS=sysv,self", "OMPI_MCA_btl=tcp,self", "OMPI_MCA_pml=ob1", "OMPI_MCA_mpi_yield_when_idle=1")
}

// Shell runs a script on a host, and returns its output.
func (c *Cluster) Shell(host, script string) string {
	c.t.Helper()
	return c.config.Run(c.On(host, "/"), "sh", "-ec", script).Stdout
}

// Cover shows another file in place of one on a host, until the test ends.
func (c *Cluster) Cover(t *testing.T, host, file, other string) {
	t.Helper()
	c.Shell(host, fmt.Sprintf("mount --bind '%s' '%s'", other, file))
	t.Cleanup(func() { c.Shell(host, fmt.Sprintf("umount --lazy '%s'", file)) })
}

// AdmitUser lets an ordinary user log in to all hosts until the test ends, own a folder and reach some files. It
// returns the words that run a command as that user.
func (c *Cluster) AdmitUser(t *testing.T, folder string, files ...string) []string {
	t.Helper()
	const id = 61234
	accounts, err := os.ReadFile("/etc/passwd")
	harness.Check(t, errors.Join(err, os.Chown(folder, id, id)))
	passwd := c.config.Write("passwd", fmt.Appendf(accounts, "user:*:%d:%[1]d::/tmp:/bin/sh\n", id))
	// ssh minds an open key only if it is the user's own, and so takes this copy of root's.
	key := c.config.Write("open_key", c.config.Read("key"))
	settings := c.config.Write("open_config",
		bytes.Replace(c.config.Read("ssh_config"), []byte(c.config.Path("key")), []byte(key), 1))
	for _, path := range append(files, folder, key, c.config.Path("key.pub"), c.config.Path("known_hosts"),
		c.config.Path("hosts")) {
		for ; path != os.TempDir() && path != "/"; path = filepath.Dir(path) {
			harness.Check(t, os.Chmod(path, 0o755))
		}
	}
	for host := range c.holders {
		c.Cover(t, host, "/etc/passwd", passwd)
		c.Cover(t, host, "/etc/ssh/ssh_config", settings)
	}
	return harness.Args("setpriv", "--reuid", id, "--regid", id, "--clear-groups", "env", "HOME=/tmp")
}

// Processes lists those on a host whose command line starts with the given words.
func (c *Cluster) Processes(host string, words ...string) (pids []int) {
	for _, pid := range processesIn(namespaceOf(c.holders[host])) {
		if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); strings.HasPrefix(string(line),
			strings.Join(words, "\x00")) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Kill ends processes at once.
func Kill(pids []int) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGKILL) // It may have ended.
	}
}

func namespaceOf(pid int) string {
	name, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/net", pid))
	return name
}

func processesIn(network string) (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && network != "" && namespaceOf(pid) == network {
			pids = append(pids, pid)
		}
	}
	return pids
}

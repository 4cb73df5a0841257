package tests

import (
	"debug/elf"
	"runtime"
	"strings"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

// In a mount namespace, this hides the checkout and the machine's systemd, and sends all changes to memory.
const throwawayMachine = `
mkdir layers && mount -t tmpfs tmpfs layers
for folder in /etc /usr /var/lib /var/log; do
    mkdir -p "layers$folder/upper" "layers$folder/work"
    mount -t overlay -o "lowerdir=$folder,upperdir=$PWD/layers$folder/upper,workdir=$PWD/layers$folder/work" \
        overlay "$folder"
done
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs "$1"
shift
export PATH=/usr/bin:/bin:/usr/sbin:/sbin
`

const installAndTrace = `
# Container images tell dpkg to leave the documentation out.
dpkg --install --no-triggers --path-include='*' dist/*.deb
iotrace --version >versions
iotrace-mpi --version >>versions
iotrace -o run.iotrace -- "$@"
zcat /usr/share/man/man1/iotrace.1.gz >manual
bash -c '. /usr/share/bash-completion/completions/iotrace; complete -p iotrace; iotrace __complete do' >completion
dpkg --listfiles iotrace >files
dpkg --purge --no-triggers iotrace
test ! -e /usr/bin/iotrace
`

func TestPackages(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	const version = "9.8.7"
	testenv.RequireRoot(t)
	testenv.RequireTools(t, "make", "dpkg", "rpm", "unshare")
	w := harness.NewWorkspace(t)
	// Without -trimpath, the compiler's cache is that of the other tests.
	w.Run("make", "-C", testenv.Path(), "package", "VERSION="+version, "DIST="+w.Path("dist"), "PACKAGE_FLAGS=")
	expectContents := func(t *testing.T, listing, prefix string) {
		t.Helper()
		for _, name := range []string{
			"bin/iotrace", "bin/iotrace-mpi", "lib/systemd/system/iotrace.service", "share/iotrace/slurm/prolog.sh",
			"share/man/man1/iotrace.1.gz", "share/man/man1/iotrace-doctor.1.gz", "share/man/man1/iotrace-mpi.1.gz",
			"share/bash-completion/completions/iotrace", "share/fish/vendor_completions.d/iotrace.fish",
			"share/doc/iotrace/copyright", "share/doc/iotrace/licenses/github.com/cilium/ebpf/LICENSE",
			"share/doc/iotrace/licenses/echarts/NOTICE",
		} {
			harness.Contains(t, listing, prefix+name+"\n")
		}
		harness.Contains(t, listing, "/_iotrace\n")
	}

	t.Run("deb", func(t *testing.T) {
		job := harness.OpenMPI.Launch(t, 2, harness.OpenMPI.Compile(t, checkpointSource), "c.h5")
		w.Run("unshare", "--mount", "sh", "-ec", throwawayMachine+installAndTrace, "sh", testenv.Path(), job)
		expectCheckpointArithmetic(t, w, 2)
		expectContents(t, string(w.Read("files")), "/usr/")
		harness.Equal(t, "versions", string(w.Read("versions")),
			"iotrace version "+version+"\niotrace-mpi version "+version+"\n")
		harness.Contains(t, string(w.Read("manual")), "iotrace "+version, "--layers", "*.iotrace", "iotrace-doctor(1)")
		harness.Contains(t, string(w.Read("completion")), "__start_iotrace", "doctor")
	})
	t.Run("rpm", func(t *testing.T) {
		query := w.Run("sh", "-c", `rpm --dbpath "$PWD/rpmdb" --query --info --list --package dist/*.rpm`).Stdout
		expectContents(t, query, "/usr/")
		harness.Contains(t, query, ": "+version+"\n")
		if strings.Contains(query, "\n/usr/bin\n") {
			t.Error("the package claims /usr/bin, which belongs to the system")
		}
	})
	t.Run("tarball", func(t *testing.T) {
		name := "iotrace-" + version + "-linux-" + runtime.GOARCH
		expectContents(t, w.Run("tar", "-xvf", "dist/"+name+".tar.gz").Stdout, name+"/")
		harness.Contains(t, string(w.Read(name+"/lib/systemd/system/iotrace.service")),
			"ExecStart=/usr/local/bin/iotrace serve")
		program, err := elf.Open(w.Path(name + "/bin/iotrace"))
		harness.Check(t, err)
		defer program.Close()
		harness.Equal(t, "is static", program.Section(".interp") == nil, true)
		harness.Equal(t, "has its symbols", program.Section(".symtab") != nil, true)
	})
}

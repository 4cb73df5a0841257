package uprobe

import (
	"fmt"
	"os"
	"strings"

	"github.com/cilium/ebpf/btf"
	"golang.org/x/sys/unix"

	"iotrace/loader/internal/uprobe/kernel"
)

// CheckPrivilege says which capabilities this process lacks for tracing, and how to grant them.
func CheckPrivilege() error {
	var missing []string
	if !kernel.HasCapability(unix.CAP_BPF) {
		missing = append(missing, "CAP_BPF")
	}
	if !kernel.HasCapability(unix.CAP_PERFMON) {
		missing = append(missing, "CAP_PERFMON")
	}
	if len(missing) == 0 || kernel.HasCapability(unix.CAP_SYS_ADMIN) {
		return nil
	}
	program, err := os.Executable()
	if err != nil {
		program = "iotrace"
	}
	return fmt.Errorf("tracing needs %s. Run iotrace under sudo, or have an admin run one of\n"+
		"  sudo systemctl enable --now iotrace\n  sudo setcap cap_bpf,cap_perfmon=ep %s", strings.Join(missing,
		" and "), program)
}

// CheckBTF reads the kernel's description of its own types, by which the programs find its fields.
func CheckBTF() error {
	types, err := btf.LoadKernelSpec()
	if err == nil {
		_, err = types.AnyTypesByName("task_struct")
	}
	if err != nil {
		return fmt.Errorf("read the kernel's BTF: %w", err)
	}
	return nil
}

package loader

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// CheckPrivilege says which capabilities this process lacks for tracing, and how to grant them.
func CheckPrivilege() error {
	var sets [2]unix.CapUserData
	if err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]); err != nil {
		return fmt.Errorf("read the capabilities: %w", err)
	}
	has := func(capability int) bool { return sets[capability/32].Effective&(1<<(capability%32)) != 0 }
	var missing []string
	if !has(unix.CAP_BPF) {
		missing = append(missing, "CAP_BPF")
	}
	if !has(unix.CAP_PERFMON) {
		missing = append(missing, "CAP_PERFMON")
	}
	if len(missing) == 0 || has(unix.CAP_SYS_ADMIN) {
		return nil
	}
	program, err := os.Executable()
	if err != nil {
		program = "iotrace"
	}
	return fmt.Errorf("tracing needs %s. Run iotrace under sudo, or have an admin run one of\n"+
		"  sudo systemctl enable --now iotrace\n  sudo setcap cap_bpf,cap_perfmon=ep %s", strings.Join(missing, " and "), program)
}

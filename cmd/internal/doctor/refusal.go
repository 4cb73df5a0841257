package doctor

import (
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/sys/unix"
)

// refusalRemedy names what can make the kernel refuse a process that has the capabilities.
func refusalRemedy() string {
	read := func(path string) string {
		text, _ := os.ReadFile(path) // A kernel without the feature lacks the file.
		return strings.Join(strings.Fields(string(text)), " ")
	}
	filter, _ := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0)
	switch users := read("/proc/self/uid_map"); {
	case users != "" && users != "0 0 4294967295":
		return "Capabilities in a user namespace do not count. Run iotrace outside the container, and start the container as its command."
	case strings.Contains(read("/sys/kernel/security/lockdown"), "[confidentiality]"):
		return "The kernel's lockdown forbids tracing. Boot with lockdown=integrity."
	case filter == unix.SECCOMP_MODE_FILTER:
		return "A seccomp filter is in force. Allow bpf and perf_event_open in it, or run iotrace outside the container."
	}
	return "Run iotrace under sudo: before Linux 6.6 it needs CAP_SYS_ADMIN. If that fails too, use a kernel built with " +
		"CONFIG_BPF_EVENTS and CONFIG_UPROBE_EVENTS, and look for a denial by SELinux or AppArmor."
}

func sentence(fault error) string {
	first, size := utf8.DecodeRuneInString(fault.Error())
	return string(unicode.ToUpper(first)) + fault.Error()[size:]
}

// Package doctor finds out, by trying, whether this user can trace on this machine.
package doctor

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"iotrace/cmd/internal/service"
	"iotrace/cmd/internal/terminal"
	"iotrace/loader"
)

// A verdict says how much a result matters.
type verdict string

// Only failed stands in the way of tracing.
const (
	passed verdict = "ok"
	absent verdict = "no"
	warned verdict = "warn"
	failed verdict = "FAIL"
)

// A result is the outcome of one check.
type result struct {
	verdict               verdict
	check, detail, remedy string
}

const startService = "For attach and top without sudo, an admin can run: sudo systemctl enable --now iotrace"

// Run checks the machine, and then the programs or else the installed libraries. It prints each result as it comes,
// and says whether this user can trace.
func Run(out io.Writer, socket string, programs []string) (ready bool) {
	ready = true
	report := func(r result) {
		ready = ready && r.verdict != failed
		for line := range strings.Lines(r.detail + "\n" + r.remedy) {
			fmt.Fprintf(out, "%-4s  %-20s  %s\n", r.verdict, r.check, terminal.Printable(strings.Trim(line, "\t\n")))
			r.verdict, r.check = "", ""
		}
	}
	checkMachine(socket, report)
	if len(programs) == 0 {
		checkLibraries(report)
	}
	for _, program := range programs {
		checkProgram(program, report)
	}
	if ready {
		fmt.Fprintln(out, "\nReady: iotrace -- COMMAND")
	} else {
		fmt.Fprintln(out, "\nNot ready: see the lines that say FAIL.")
	}
	return ready
}

// checkMachine tries both engines, and the service at a socket. It fails only for what `iotrace -- COMMAND` would use.
func checkMachine(socket string, report func(result)) {
	var name unix.Utsname
	_ = unix.Uname(&name) // It fails only for a bad pointer.
	kernel := fmt.Sprintf("Linux %s on %s", unix.ByteSliceToString(name.Release[:]),
		unix.ByteSliceToString(name.Machine[:]))
	takesBPF := false
	if err := loader.CheckBTF(); err != nil {
		report(result{absent, "BTF", fmt.Sprintf("%s: %v", kernel, err),
			"For the bpf engine, boot a kernel built with CONFIG_DEBUG_INFO_BTF. In a container, mount /sys."})
	} else {
		report(result{verdict: passed, check: "BTF", detail: kernel + " can run the bpf engine"})
		takesBPF = checkBPF(socket, report)
	}

	r := result{verdict: passed, check: "engine inprocess", detail: counted}
	if err := tryInProcess(); err != nil {
		r = result{failed, r.check, err.Error(),
			"Check that /proc is mounted and /bin/sh is dynamically linked, or use the bpf engine."}
		if takesBPF {
			r.verdict = warned
		}
	}
	report(r)
	switch {
	case takesBPF:
		report(result{verdict: passed, check: "engine auto", detail: "takes bpf"})
	case r.verdict == passed:
		report(result{verdict: passed, check: "engine auto", detail: "takes inprocess, which needs no privilege"})
	}
}

// checkBPF says whether a tracer of that engine can be started, by this process or else by the service.
func checkBPF(socket string, report func(result)) (starts bool) {
	unprivileged := loader.CheckPrivilege()
	if unprivileged == nil {
		report(result{verdict: passed, check: "privilege",
			detail: "this process has the capabilities for the bpf engine"})
		starts = checkMethods(report)
	} else {
		report(result{verdict: absent, check: "privilege", detail: "none, which only the bpf engine needs"})
	}
	method, served, err := tryBPF(func() (loader.Tracing, error) { return service.Dial(socket, loader.Options{}) })
	r := result{verdict: passed, check: "service", detail: fmt.Sprintf("%s %s, by %s", socket, counted, method)}
	isTaken := served && unprivileged != nil
	if errors.Is(err, service.ErrAbsent) {
		r = result{absent, "service", err.Error(), startService}
	} else if err != nil {
		r = result{warned, "service", err.Error(),
			"An admin can learn more from journalctl -u iotrace and sudo iotrace doctor."}
		if isTaken {
			r.verdict = failed
		}
	}
	report(r)
	return starts || isTaken
}

// checkMethods says whether the method that iotrace would choose starts. It fails only if that one then miscounts.
func checkMethods(report func(result)) (starts bool) {
	chosen := false
	for _, method := range loader.Methods() {
		r := result{verdict: passed, check: "attach " + string(method), detail: counted}
		if lacking := method.Check(true); lacking != nil {
			report(result{verdict: absent, check: r.check, detail: lacking.Error()})
			continue
		}
		options := loader.Options{Method: string(method), Isolate: true}
		_, started, err := tryBPF(func() (loader.Tracing, error) { return loader.New(options) })
		switch {
		case err != nil && chosen:
			r = result{warned, r.check, err.Error(), "Leave --attach-method at auto."}
		case err != nil && started:
			r = result{failed, r.check, err.Error(), trialRemedy(err)}
		case err != nil:
			r = result{warned, r.check, err.Error(), trialRemedy(err)}
		case !chosen:
			r.detail += " (the default)"
		}
		starts, chosen = starts || started && !chosen, true
		report(r)
	}
	if !chosen {
		report(result{warned, "attach", "no method works", refusalRemedy()})
	}
	return starts
}

func trialRemedy(fault error) string {
	if errors.Is(fault, os.ErrPermission) {
		return refusalRemedy()
	}
	return "Pass --engine inprocess, or --attach-method with a method that passes. On Linux 5.14 or newer, " +
		"report this as a bug."
}

// refusalRemedy names what can make the kernel refuse a process that has the capabilities.
func refusalRemedy() string {
	read := func(path string) string {
		text, _ := os.ReadFile(path) // A kernel without the feature lacks the file.
		return strings.Join(strings.Fields(string(text)), " ")
	}
	filter, _ := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0)
	switch users := read("/proc/self/uid_map"); {
	case users != "" && users != "0 0 4294967295":
		return "Capabilities in a user namespace do not count. Run iotrace outside the container, " +
			"and start the container as its command."
	case strings.Contains(read("/sys/kernel/security/lockdown"), "[confidentiality]"):
		return "The kernel's lockdown forbids tracing. Boot with lockdown=integrity."
	case filter == unix.SECCOMP_MODE_FILTER:
		return "A seccomp filter is in force. Allow bpf and perf_event_open in it, " +
			"or run iotrace outside the container."
	}
	return "Run iotrace under sudo: before Linux 6.6 it needs CAP_SYS_ADMIN. If that fails too, " +
		"use a kernel built with CONFIG_BPF_EVENTS and CONFIG_UPROBE_EVENTS, " +
		"and look for a denial by SELinux or AppArmor."
}

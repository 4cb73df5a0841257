// Package doctor finds out, by trying, whether this user can trace on this machine.
package doctor

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"iotrace/cmd/internal/service"
	"iotrace/loader"
)

// A Verdict says how much a result matters.
type Verdict string

// Only Failed stands in the way of tracing.
const (
	Passed Verdict = "ok"
	Absent Verdict = "no"
	Warned Verdict = "warn"
	Failed Verdict = "FAIL"
)

// A Result is the outcome of one check.
type Result struct {
	Verdict               Verdict
	Check, Detail, Remedy string
}

const startService = "For attach and top without sudo, an admin can run: sudo systemctl enable --now iotrace"

// Machine tries both engines, and the service at a socket. It fails only for what `iotrace -- COMMAND` would use.
func Machine(socket string, report func(Result)) {
	var name unix.Utsname
	_ = unix.Uname(&name) // It fails only for a bad pointer.
	kernel := fmt.Sprintf("Linux %s on %s", unix.ByteSliceToString(name.Release[:]),
		unix.ByteSliceToString(name.Machine[:]))
	takesBPF := false
	if err := loader.CheckBTF(); err != nil {
		report(Result{Absent, "BTF", fmt.Sprintf("%s: %v", kernel, err),
			"For the bpf engine, boot a kernel built with CONFIG_DEBUG_INFO_BTF. In a container, mount /sys."})
	} else {
		report(Result{Verdict: Passed, Check: "BTF", Detail: kernel + " describes its types"})
		takesBPF = checkBPF(socket, report)
	}

	result := Result{Verdict: Passed, Check: "engine inprocess", Detail: counted}
	if err := tryInProcess(); err != nil {
		result = Result{Failed, result.Check, err.Error(),
			"Check that /proc is mounted and /bin/sh is dynamically linked, or use the bpf engine."}
		if takesBPF {
			result.Verdict = Warned
		}
	}
	report(result)
	switch {
	case takesBPF:
		report(Result{Verdict: Passed, Check: "engine auto", Detail: "takes bpf"})
	case result.Verdict == Passed:
		report(Result{Verdict: Passed, Check: "engine auto", Detail: "takes inprocess, which needs no privilege"})
	}
}

// checkBPF says whether a tracer of that engine can be started, by this process or else by the service.
func checkBPF(socket string, report func(Result)) (starts bool) {
	unprivileged := loader.CheckPrivilege()
	if unprivileged == nil {
		report(Result{Verdict: Passed, Check: "privilege",
			Detail: "this process has the capabilities for the bpf engine"})
		starts = checkMethods(report)
	} else {
		report(Result{Verdict: Absent, Check: "privilege", Detail: "none, so the bpf engine needs sudo or the service"})
	}
	method, served, err := tryBPF(func() (tracer, error) { return service.Dial(socket, loader.Options{}) })
	result := Result{Verdict: Passed, Check: "service", Detail: fmt.Sprintf("%s %s, by %s", socket, counted, method)}
	isTaken := served && unprivileged != nil
	if errors.Is(err, service.ErrAbsent) {
		result = Result{Absent, "service", err.Error(), startService}
	} else if err != nil {
		result = Result{Warned, "service", err.Error(),
			"An admin can learn more from journalctl -u iotrace and sudo iotrace doctor."}
		if isTaken {
			result.Verdict = Failed
		}
	}
	report(result)
	return starts || isTaken
}

// checkMethods says whether the method that iotrace would choose starts. It fails only if that one then miscounts.
func checkMethods(report func(Result)) (starts bool) {
	chosen := false
	for _, method := range loader.Methods() {
		result := Result{Verdict: Passed, Check: "attach " + method, Detail: counted}
		if lacking := loader.CheckMethod(method); lacking != nil {
			report(Result{Verdict: Absent, Check: result.Check, Detail: lacking.Error()})
			continue
		}
		_, started, err := tryBPF(func() (tracer, error) { return loader.New(loader.Options{Method: method}) })
		switch {
		case err != nil && chosen:
			result = Result{Warned, result.Check, err.Error(), "Leave --attach-method at auto."}
		case err != nil && started:
			result = Result{Failed, result.Check, err.Error(), trialRemedy(err)}
		case err != nil:
			result = Result{Warned, result.Check, err.Error(), trialRemedy(err)}
		case !chosen:
			result.Detail += " (the default)"
		}
		starts, chosen = starts || started && !chosen, true
		report(result)
	}
	if !chosen {
		report(Result{Warned, "attach", "no method works", refusalRemedy()})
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

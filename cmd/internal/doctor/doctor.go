// Package doctor finds out, by trying, whether this user can trace on this machine.
package doctor

import (
	"errors"
	"fmt"
	"os"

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

const startService = "An admin can let everyone trace with: sudo systemctl enable --now iotrace"

// Machine checks the kernel, this process's privilege, and the service at a socket.
func Machine(socket string, report func(Result)) {
	var name unix.Utsname
	_ = unix.Uname(&name) // It fails only for a bad pointer.
	kernel := fmt.Sprintf("Linux %s on %s", unix.ByteSliceToString(name.Release[:]), unix.ByteSliceToString(name.Machine[:]))
	if err := loader.CheckBTF(); err != nil {
		report(Result{Failed, "BTF", fmt.Sprintf("%s: %v", kernel, err), "Boot a kernel built with CONFIG_DEBUG_INFO_BTF. In a container, mount /sys."})
		return
	}
	report(Result{Verdict: Passed, Check: "BTF", Detail: kernel + " describes its types"})

	unprivileged, unserved := loader.CheckPrivilege(), service.Check(socket)
	switch {
	case unprivileged == nil:
		report(Result{Verdict: Passed, Check: "privilege", Detail: "this process has the capabilities"})
		checkMethods(report)
	case unserved == nil:
		report(Result{Verdict: Absent, Check: "privilege", Detail: "none, and none is needed with the service"})
	default:
		report(Result{Failed, "privilege", "none, so no attach method can be tried", sentence(unprivileged)})
	}
	report(checkService(socket, unserved, unprivileged != nil))
}

func checkService(socket string, fault error, isNeeded bool) Result {
	result := Result{Verdict: Passed, Check: "service"}
	if fault == nil {
		var method string
		method, fault = trial(func() (tracer, error) { return service.Dial(socket, loader.Options{}) })
		result.Detail = fmt.Sprintf("%s %s, by %s", socket, counted, method)
	}
	switch {
	case fault == nil:
		return result
	case errors.Is(fault, service.ErrAbsent):
		result.Verdict, result.Remedy = Absent, startService
	default:
		result.Verdict, result.Remedy = Warned, "An admin can learn more from journalctl -u iotrace and sudo iotrace doctor."
	}
	if result.Detail = fault.Error(); isNeeded {
		result.Verdict = Failed
	}
	return result
}

// checkMethods fails only for the method that iotrace would choose, or if there is none.
func checkMethods(report func(Result)) {
	var lacking error
	chosen := false
	for _, method := range loader.Methods() {
		result := Result{Verdict: Passed, Check: "attach " + method, Detail: counted}
		if lacking = loader.CheckMethod(method); lacking != nil {
			result.Verdict, result.Detail = Absent, lacking.Error()
			report(result)
			continue
		}
		_, err := trial(func() (tracer, error) { return loader.New(loader.Options{Method: method}) })
		switch {
		case err != nil && chosen:
			result.Verdict, result.Detail, result.Remedy = Warned, err.Error(), "Leave --attach-method at auto."
		case err != nil:
			result.Verdict, result.Detail, result.Remedy = Failed, err.Error(), trialRemedy(err)
		case !chosen:
			result.Detail += " (the default)"
		}
		chosen = true
		report(result)
	}
	if !chosen {
		report(Result{Failed, "attach", "no method works", refusalRemedy()})
	}
}

func trialRemedy(fault error) string {
	if errors.Is(fault, os.ErrPermission) {
		return refusalRemedy()
	}
	return "Pass --attach-method with a method that passes. If none does, use Linux 5.14 or newer, or report this output as a bug."
}

package launchers

import "strings"

// A syntax is the options of one kind of launcher. Each list holds names without their dashes.
type syntax struct {
	// The options that take no, one and two values.
	switches, single, double string
	// count gives a number of ranks, hostList and hostFile their hosts, and appFile further programs.
	count, hostList, hostFile, appFile string
	// movesProgram lists the options that would copy or seek the wrapper in place of the program.
	// movingVariable does the same from the environment.
	movesProgram, movingVariable string
	// detaches lists the options with which the launcher does not wait for its ranks.
	detaches string
	// ownOutput lists the options that a second launch must not repeat.
	ownOutput string
}

var openMPI = &syntax{
	switches: `allow-run-as-root bind-to-core bind-to-socket bycore bynode byslot continuous d debug-devel debug
		debug-daemons debug-daemons-file disable-recovery display-allocation display-devel-allocation display-devel-map
		display-diffable-map display-map display-topo do-not-launch do-not-resolve enable-instant-on-support
		enable-recovery fwd-mpirun-port get-stack-traces index-argv-by-rank leave-session-attached
		merge-stderr-to-stdout nolocal nooversubscribe noprefix novm output-proctable oversubscribe pernode q quiet
		report-bindings report-child-jobs-separately report-state-on-timeout s preload-binary set-cwd-to-session-dir
		show-progress tag-output timestamp-output use-hwthread-cpus use-regexp v verbose xml stop-on-exec stop-in-init
		no-aggregate-help fwd-environment`,
	single: `am app bind-to bindto c n np N cf cartofile cpu-list cpu-set cpus-per-proc cpus-per-rank debugger
		default-hostfile H host hnp hostfile launch-agent machinefile map-by mapby max-restarts max-vm-size npernode
		npersocket ompi-server output-filename path personality ppr prefix preload-files rank-by rankby report-events
		report-pid report-uri rf rankfile stdin timeout tune wd wdir x xml-file xterm add-host add-hostfile display
		output runtime-options rtos exec-agent forward-signals pset pmix-prefix app-prefix spawn-timeout tmpdir
		stream-buffering with-ft initial-errhandler unset-env memory-alloc-kinds gpu-support dvm`,
	double:       "mca gmca omca pmixmca gpmixmca prtemca prepend-env append-env",
	count:        "c n np",
	hostList:     "H host add-host",
	hostFile:     "hostfile machinefile default-hostfile add-hostfile rf rankfile",
	appFile:      "app",
	movesProgram: "s preload-binary path",
	ownOutput: "output-filename output xml xml-file xterm report-pid report-uri timeout preload-files tag-output " +
		"timestamp-output",
}

// hydra includes Intel MPI's additions.
var hydra = &syntax{
	switches: `genvnone genvall envnone envall enable-x disable-x verbose v print-all-exitcodes profile prepend-rank l
		disable-auto-cleanup disable-hostname-propagation pmi-port skip-launch-node hybrid-hosts print-rank-map
		rr nolocal ordered-output enable-auto-cleanup enable-hostname-propagation report-bindings debug aps mps prot
		silent-abort prepend-timestamp`,
	single: `genvlist envlist f hostfile machinefile machine hosts host hostlist wdir gwdir configfile n np launcher
		launcher-exec bootstrap bootstrap-exec bootstrap-exec-args rmk topolib bind-to binding map-by membind demux
		iface ppn perhost grr prepend-pattern outfile-pattern errfile-pattern outfile errfile nameserver order-nodes
		localhost usize gpus-per-proc g rankmap memory-alloc-kinds s path gpath machines machinelist output-from
		gpu-subdevs-per-proc hosts-group cpu-bind gtool gtoolfile`,
	double:       "genv env",
	count:        "n np",
	hostList:     "hosts host hostlist machine machines machinelist hosts-group",
	hostFile:     "f hostfile machinefile",
	appFile:      "configfile",
	movesProgram: "path gpath",
	ownOutput:    "outfile-pattern errfile-pattern outfile errfile l prepend-rank prepend-pattern",
}

// slurm's switches include the options whose value is optional, and so is joined to them.
var slurm = &syntax{
	switches: `E H I K k l O Q s u v X Z bcast compress contiguous disable-status exact exclusive hold immediate
		kill-on-bad-exit label multi-prog nice no-allocate no-kill overcommit overlap oversubscribe preserve-env
		propagate pty quiet quit-on-interrupt reboot resv-ports send-libs spread-job test-only unbuffered
		use-min-nodes verbose x11 external-launcher stepmgr async consolidate-segments debugger-test
		interactive oom-kill-step parsable spread-segments wait-for-children whole`,
	single: `A B b C c D d e F G i J L M m N n o p q r S T t W w x accel-bind account acctg-freq bb bbf bcast-exclude
		begin chdir cluster-constraint clusters comment constraint container container-id core-spec cores-per-socket
		cpu-bind cpu_bind cpu-freq cpus-per-gpu cpus-per-task deadline delay-boot dependency distribution epilog error
		exclude export extra extra-node-info gid gpu-bind gpu-freq gpus gpus-per-node gpus-per-socket gpus-per-task
		gres gres-flags het-group hint input job-name jobid licenses mail-type mail-user mcs-label mem mem-bind
		mem-per-cpu mem-per-gpu mincpus mpi msg-timeout network nodefile nodelist nodes ntasks ntasks-per-core
		ntasks-per-gpu ntasks-per-node ntasks-per-socket tasks-per-node open-mode output partition power prefer
		priority profile prolog qos relative reservation segment signal slurmd-debug sockets-per-node switches
		task-epilog task-prolog thread-spec threads threads-per-core time time-min tmp tres-bind tres-per-task uid
		wait wckey cluster context ignore-signals mem-update ntasks-per-tres pack-group resources runtime treewidth`,
	count:          "n ntasks",
	movesProgram:   "bcast",
	movingVariable: "SLURM_BCAST",
	detaches:       "async",
	ownOutput: "o output e error i input pty prolog epilog task-epilog multi-prog J job-name mail-type W wait l " +
		"label",
}

// standardMPI has what the MPI standard and most launchers agree on.
var standardMPI = &syntax{
	single: "n np ppn wdir H host hosts f hostfile machinefile", count: "n np",
	hostList: "H host hosts", hostFile: "f hostfile machinefile",
}

// An option is a name without its dashes, its values, and the words that spelled both.
type option struct {
	name          string
	values, words []string
	// isSure is false where only a guess can tell whether a value follows.
	isSure bool
}

func (o option) value() string {
	if len(o.values) == 0 {
		return ""
	}
	return o.values[len(o.values)-1]
}

// readOption reads the option that words begin with.
func (s *syntax) readOption(words []string) option {
	name, joined, hasJoined := strings.Cut(strings.TrimLeft(words[0], "-"), "=")
	if s == slurm && strings.HasPrefix(words[0], "--") {
		name = s.unabbreviated(name)
	} else if s == slurm {
		name, joined = s.lastOfBundle(words[0][1:])
		hasJoined = joined != ""
	}
	o := option{name: name, isSure: true}
	following := 0
	switch {
	case has(s.double, name):
		following = 2
		// Hydra also takes NAME=VALUE.
		if s == hydra && len(words) > 1 && strings.Contains(words[1], "=") {
			following = 1
		}
	case has(s.single, name):
		following = 1
	case !has(s.switches, name):
		o.isSure = hasJoined
	}
	if hasJoined {
		o.values, following = []string{joined}, max(following-1, 0)
	}
	o.words = words[:min(1+following, len(words))]
	o.values = append(o.values, o.words[1:]...)
	return o
}

// unabbreviated completes the start of a long option, as getopt_long does.
func (s *syntax) unabbreviated(start string) string {
	var matches []string
	for name := range strings.FieldsSeq(s.switches + " " + s.single) {
		if len(name) > 1 && strings.HasPrefix(name, start) {
			matches = append(matches, name)
		}
	}
	if len(matches) == 1 {
		return matches[0]
	}
	return start
}

// lastOfBundle passes over the switches in a bundle such as -ulN2.
func (s *syntax) lastOfBundle(letters string) (name, value string) {
	const takeOptionalValue = "IKk"
	for len(letters) > 1 && has(s.switches, letters[:1]) && !strings.Contains(takeOptionalValue, letters[:1]) {
		letters = letters[1:]
	}
	return letters[:1], letters[1:]
}

package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// clusterFlags are the flags of the command that traces a job.
type clusterFlags struct {
	*traceFlags
	set                   *pflag.FlagSet
	merge                 string
	requireAll, localOnly bool
}

func addClusterFlags(command *cobra.Command) *clusterFlags {
	f := &clusterFlags{traceFlags: addTraceFlags(command), set: command.Flags()}
	f.set.StringVar(&f.merge, "merge", "files", "gather the nodes' parts through `HOW`: files in a shared folder, or mpi")
	f.set.BoolVar(&f.requireAll, "require-all", false, "fail the job on a node that cannot be traced")
	f.set.BoolVar(&f.localOnly, "local-only", false, "trace only this command's own descendants, and change no launch")
	return f
}

func (f *clusterFlags) check() error {
	if f.merge != "files" && f.merge != "mpi" {
		return fmt.Errorf("--merge %q is unknown; use files or mpi", f.merge)
	}
	if f.localOnly && (f.merge == "mpi" || f.requireAll) {
		return errors.New("--local-only rules out --merge mpi and --require-all; drop one")
	}
	return f.traceFlags.check()
}

// forwarded spells the flags that were given, but for the output, for a node's leader.
func (f *clusterFlags) forwarded() (words []string) {
	f.set.Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			if flag.Name != "output" && flag.Name != "merge" && value != flag.DefValue {
				words = append(words, "--"+flag.Name+"="+value)
			}
		}
	})
	return words
}

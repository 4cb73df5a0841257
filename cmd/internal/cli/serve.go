package cli

import (
	"errors"
	"log"
	"os/signal"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"iotrace/cmd/internal/run"
	"iotrace/cmd/internal/service"
	"iotrace/cmd/internal/service/server"
)

func newServeCommand() *cobra.Command {
	settings := server.Settings{Version: version, Jobs: server.JobSettings{MaxOverhead: 0.02}}
	var engine string
	command := &cobra.Command{
		Use:   "serve",
		Short: "Let this node's users trace their own jobs without privilege",
		Long: `Run the node service, as root. While it runs, any user's iotrace traces that
user's own processes through it. It can also profile every Slurm job that a
prolog announces, and serve Prometheus metrics.`,
		Example: `  sudo systemctl enable --now iotrace
  sudo iotrace serve --metrics 9469 --job-profiles /var/lib/iotrace`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if settings.PerUser < 1 || settings.AllUsers < settings.PerUser {
				return errors.New("--max-per-user must be at least 1, and at most --max-traces")
			}
			if err := run.RequireBPF(engine, "the service traces other users' processes"); err != nil {
				return err
			}
			settings.Socket = service.Socket(settings.Socket)
			ctx, stop := signal.NotifyContext(command.Context(), unix.SIGTERM, unix.SIGINT, unix.SIGHUP)
			defer stop()
			log.SetFlags(0)
			log.SetPrefix("iotrace: ")
			return server.Run(ctx, settings)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	addSocketFlag(flags, &settings.Socket)
	addEngineFlag(flags, &engine)
	flags.IntVar(&settings.PerUser, "max-per-user", 8, "let one user run `N` traces at once")
	flags.IntVar(&settings.AllUsers, "max-traces", 64, "let all users run `N` traces at once, and profile as many jobs")
	flags.Uint32Var(&settings.Policy.MaxRows, "max-rows", 0, "let one trace keep `N` rows (default 1048576)")
	flags.StringVar(&settings.Metrics, "metrics", "",
		"serve Prometheus metrics on `[HOST:]PORT`, on loopback unless HOST is given")
	flags.StringVar(&settings.Jobs.Profiles, "job-profiles", "",
		"profile the jobs that a Slurm prolog announces, into `FOLDER`")
	flags.Var((*share)(&settings.Jobs.MaxOverhead), "max-overhead",
		"bound those jobs' slowdown to `PERCENT` by estimating the most frequent calls")
	flags.BoolVar(&settings.Policy.SharesProbes, "share-probes", false,
		"allow --isolate=false, which is cheaper, on a node that runs one job at a time")
	flags.StringVar(&settings.Policy.Method, "attach-method", "",
		"force the `METHOD` multi, perf or perf-nocookie on all traces")
	return command
}

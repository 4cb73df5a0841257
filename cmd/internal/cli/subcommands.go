package cli

import (
	"github.com/spf13/cobra"

	"iotrace/cmd/internal/launch"
	"iotrace/cmd/internal/spread"
)

var subcommands = []func() *cobra.Command{
	newReportCommand,
	newMergeCommand,
	newDiffCommand,
	newProbesCommand,
	newAttachCommand,
	newTopCommand,
	newServeCommand,
	newDoctorCommand,
	internalCommand(launch.RankCommand, runWrapper),
	internalCommand(spread.ShimCommand, runShim),
	internalCommand(leaderCommand, runLeader),
}

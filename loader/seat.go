package loader

import (
	"os"

	"iotrace/loader/internal/ranks"
)

// A Seat is where a launcher has put this process. A count that it does not tell is 0.
type Seat = ranks.Seat

// FindSeat tells whether a launcher started this process, whose environment is env, as a rank.
func FindSeat(env []string) (Seat, bool) { return ranks.Describe(os.Getpid()).Seat(env) }

package guardian

import "time"

const (
	tick = 500 * time.Millisecond
	// Counting ticks, and not time, forgives a suspension of the whole job.
	mostTicksWithoutPulse, mostTicksHeld = 4, 60
)

// watch frees the job from a tracer that does not run, or that runs and releases nothing.
func watch(held holds) {
	var pulse uint8
	silence, waits := 0, map[int32]int{}
	for {
		time.Sleep(tick)
		if silence++; held.count(permit) != pulse {
			pulse, silence = held.count(permit), 0
		}
		before, longest := waits, 0
		waits = map[int32]int{}
		for _, key := range held.keys() {
			waits[key] = before[key] + 1
			longest = max(longest, waits[key])
		}
		if longest > 0 && silence >= mostTicksWithoutPulse || longest >= mostTicksHeld {
			held.endAll()
		}
	}
}

package ledger

import (
	"iotrace/aggregate/profile"
	"iotrace/loader/internal/records"
)

// addThread adds a thread's totals, timeline and unfinished calls to a record of its process.
func (l *Ledger) addThread(p *process, record *profile.Process, account *records.Account) {
	computeCPU := int64(account.CpuSeen - account.CpuBase - account.CpuInCalls)
	record.Threads = append(record.Threads, profile.Thread{
		TID: int(account.Tid), IOTime: int64(account.IoTime), MPITime: int64(account.MpiTime), ComputeCPU: max(computeCPU, 0),
	})
	addBins(record, account)
	for depth := 1; depth <= int(account.Depth) && depth < records.MaxDepth; depth++ {
		frame := &account.Frames[depth]
		// A frame that is being pushed has no start yet.
		if frame.Start == 0 || int(frame.Function) >= len(l.info.Functions) || frame.PathLength > records.MaxDepth {
			break
		}
		if l.info.Functions[frame.Function].Op == profile.OpInit {
			p.UsesMPI = true
		}
		wasUnwatched := l.info.Shedding.Functions[frame.Function] && int(frame.Turns) != len(l.turns)
		if wasUnwatched || frame.State&records.FrameSilent != 0 || frame.PathLength == 0 || frame.LeftAt != 0 {
			continue
		}
		call := profile.OpenCall{
			TID: int(account.Tid), Path: l.pathOf(account.Path.Functions[:frame.PathLength]),
			File: l.file(frame.File), Object: l.object(frame.Object), Start: l.since(frame.Start),
		}
		if !l.hides(call.Path, call.File) {
			record.InFlight = append(record.InFlight, call)
		}
	}
}

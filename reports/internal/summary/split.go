package summary

import (
	"cmp"
	"fmt"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/page"
	"iotrace/reports/internal/text"
)

// split divides the ranks' wall time into I/O, MPI and compute.
func split(p *page.Page) string {
	switch len(p.Jobs) {
	case 0:
		return ""
	case 1:
		return splitOfJob(p) + outsideTime(p)
	}
	return splitByJob(p) + outsideTime(p)
}

func splitOfJob(p *page.Page) string {
	total, ranks := p.Total, int64(len(p.Ranks))
	mean := func(time int64) string { return text.Duration(time / ranks) }
	table := text.Table{}
	if ranks == 1 {
		table.Add("Time", "", "share")
	} else {
		table.Add("Time per rank", "mean", "share")
	}
	add := func(name string, time int64) {
		table.Add(name, page.Mark(p.Estimated && time != total.Wall, mean(time)), text.Percent(time, total.Wall))
	}
	compute, mpi := "compute", "MPI"
	if hidesCommunication(p) {
		compute, mpi = "compute and communication", "MPI_Init and MPI_Finalize"
	} else if total.MPI == 0 && total.ComputeCPU > 0 && total.ComputeCPU < total.Compute/2 {
		compute = "compute and waiting"
	}
	if total.ComputeCPU > 0 {
		compute += " (CPU time " + mean(total.ComputeCPU) + ")"
	}
	add("  I/O", total.IO)
	// Every shell reads its script, which is not worth a line.
	if total.ShellIO > total.Wall/100 {
		add("  I/O of the script's shell", total.ShellIO)
		total.Compute -= total.ShellIO
	}
	if total.MPI > 0 {
		add("  "+mpi, total.MPI)
	}
	add("  "+compute, total.Compute)
	add("  wall", total.Wall)
	return table.Render(p.Style)
}

func hidesCommunication(p *page.Page) bool {
	return !p.Traced(profile.LayerMPI) && (p.Total.MPI > 0 || len(p.Ranks) > len(p.Jobs))
}

// splitByJob keeps jobs apart, since a mean over the ranks of different jobs is the time of none of them.
func splitByJob(p *page.Page) string {
	order := make([]int, len(p.Jobs))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(p.Jobs[b].Wall, p.Jobs[a].Wall) })
	order = order[:min(len(order), mostJobs)]
	slices.Sort(order)
	table := text.Table{}
	title := "Time per rank, by job"
	if len(order) < len(p.Jobs) {
		title += fmt.Sprintf(" (%d of %s)", len(order), text.Count(len(p.Jobs)))
	}
	table.Add(title, "I/O", "MPI", "compute", "wall")
	for _, i := range order {
		job := &p.Jobs[i]
		mean := func(time int64) string { return text.Duration(time / int64(job.Ranks)) }
		mpi := ""
		if job.MPI > 0 {
			mpi = page.Mark(p.Estimated, mean(job.MPI))
		}
		table.Add(fmt.Sprintf("  %d: %s", i+1, job.Program),
			page.Mark(p.Estimated, mean(job.IO)), mpi, page.Mark(p.Estimated, mean(job.Compute)), mean(job.Wall))
	}
	if p.Whole == nil {
		table.Add("  the whole command", "", "", "", text.Duration(p.Duration))
	}
	if hidesCommunication(p) {
		return table.Render(p.Style) +
			page.Paragraph("MPI is only MPI_Init and MPI_Finalize here, and compute includes communication.")
	}
	return table.Render(p.Style)
}

// outsideTime accounts for the time in which a script ran no rank, unless it is only a launcher's start and end.
func outsideTime(p *page.Page) string {
	const least = 500e6
	var lives digest.Union
	for _, rank := range p.Ranks {
		if rank.Wall > 0 {
			lives.Add(profile.Intervals{{Start: rank.Start, End: rank.End, Busy: rank.Wall}})
		}
	}
	running, _ := lives.Result()
	rest := p.Duration - running.Total()
	if p.Whole != nil || rest < least || rest < p.Duration/5 {
		return ""
	}
	return page.Paragraph("For %s of the command's %s, no rank was running.",
		text.Duration(rest), text.Duration(p.Duration))
}

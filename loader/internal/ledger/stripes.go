package ledger

import (
	"fmt"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/records"
	"iotrace/loader/internal/stripes"
)

func (l *Ledger) addSeries(series records.Series) {
	p := l.process(series.Key.Process)
	if series.Key.File < records.NameFirst || p.settled {
		return
	}
	l.stripes.Add(series, func() (place stripes.Place) {
		l.options.AsUser(func() {
			use := l.names.Use(series.Key.File)
			file, name := l.names.Describe(use.Name), l.names.Follow(use).Name
			// A process in a container has its own root.
			place = stripes.Place{
				Names: []string{name, fmt.Sprintf("/proc/%d/root%s", p.PID, name)}, Mount: file.Mount,
				FSType: file.FSType,
			}
		})
		return place
	})
}

// addOpenSeries takes the series that a thread has not sent. While it runs, its latest ones can be half written.
func (l *Ledger) addOpenSeries(account *records.Account, hasEnded bool) {
	for _, series := range account.Series {
		if series.Key.Process == account.Process && (hasEnded || series.Began+2*records.SeriesTime < engine.Now()) {
			l.addSeries(series)
		}
	}
}

// awaitStripes comes before the rows are read, as their count of aligned calls depends on the layouts.
func (l *Ledger) awaitStripes(counters *engine.Counters, final bool) {
	l.mutex.Lock()
	l.readNotes()
	for _, account := range counters.Threads {
		l.addOpenSeries(account, final || l.process(account.Process).ended)
	}
	l.mutex.Unlock()
	patience := describingTime
	if !final {
		patience /= 4
	}
	if l.stripes.Await(patience); l.stripes.HasGaps() {
		counters.Warnings = append(counters.Warnings, profile.Incomplete("The stripes or block sizes of some files "+
			"could not be read in time, so their aligned calls and their bytes by target are not exact."))
	}
	l.realigned = l.stripes.Corrections()
}

// addLayouts puts what the file system has said in place of the engine's block sizes.
func (l *Ledger) addLayouts(files []profile.File) {
	for id, storage := range l.stripes.Files() {
		if at, isUsed := l.fileByID[id]; isUsed && l.files[at].foldedFiles == 0 {
			files[at].BlockSize, files[at].Layout = storage.BlockSize, storage.Layout
		}
	}
}

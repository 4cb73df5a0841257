package ledger

// Traces is true if the process is running and traced.
func (l *Ledger) Traces(pid int) bool {
	p := l.running(pid)
	return p != nil && p.traced
}

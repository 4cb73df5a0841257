package profile

// A Site is a place in the user's own code. The zero value stands for an unknown one.
type Site struct {
	// Function is empty if it is unknown.
	Function string
	// File is a source file if Line is not 0. Otherwise it is a program or library, and Offset an address in
	// it, as linked.
	File   string
	Line   int64
	Offset uint64
}

// A SiteTime estimates, from samples, the time of the outermost I/O calls of a row that one site made.
// Several may share all four indexes, and then add up.
type SiteTime struct {
	Path, File, Object int32
	// Site indexes Part.Sites.
	Site int32
	Time int64
}

func siteFields(c *coder, s *Site) {
	defer c.finish(c.begin())
	text(c, &s.Function)
	text(c, &s.File)
	count(c, &s.Line)
	unsigned(c, &s.Offset)
}

func siteTimeFields(c *coder, s *SiteTime) {
	defer c.finish(c.begin())
	signed(c, &s.Path)
	signed(c, &s.File)
	signed(c, &s.Object)
	signed(c, &s.Site)
	count(c, &s.Time)
}

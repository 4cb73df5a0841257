package launch

import "strings"

// An option is a name without its dashes, its values, and the words that spelled both.
type option struct {
	name          string
	values, words []string
	// isSure is false where only a guess can tell whether a value follows.
	isSure bool
}

func (o option) value() string {
	if len(o.values) == 0 {
		return ""
	}
	return o.values[len(o.values)-1]
}

// readOption reads the option that words begin with.
func (d *dialect) readOption(words []string) option {
	name, joined, hasJoined := strings.Cut(strings.TrimLeft(words[0], "-"), "=")
	if d == slurm && strings.HasPrefix(words[0], "--") {
		name = d.unabbreviated(name)
	} else if d == slurm {
		name, joined = d.lastOfBundle(words[0][1:])
		hasJoined = joined != ""
	}
	o := option{name: name, isSure: true}
	following := 0
	switch {
	case has(d.double, name):
		following = 2
		// Hydra also takes NAME=VALUE.
		if d == hydra && len(words) > 1 && strings.Contains(words[1], "=") {
			following = 1
		}
	case has(d.single, name):
		following = 1
	case !has(d.switches, name):
		o.isSure = hasJoined
	}
	if hasJoined {
		o.values, following = []string{joined}, max(following-1, 0)
	}
	o.words = words[:min(1+following, len(words))]
	o.values = append(o.values, o.words[1:]...)
	return o
}

// unabbreviated completes the start of a long option, as getopt_long does.
func (d *dialect) unabbreviated(start string) string {
	var matches []string
	for name := range strings.FieldsSeq(d.switches + " " + d.single) {
		if len(name) > 1 && strings.HasPrefix(name, start) {
			matches = append(matches, name)
		}
	}
	if len(matches) == 1 {
		return matches[0]
	}
	return start
}

// lastOfBundle passes over the switches in a bundle such as -ulN2.
func (d *dialect) lastOfBundle(letters string) (name, value string) {
	const takeOptionalValue = "IKk"
	for len(letters) > 1 && has(d.switches, letters[:1]) && !strings.Contains(takeOptionalValue, letters[:1]) {
		letters = letters[1:]
	}
	return letters[:1], letters[1:]
}

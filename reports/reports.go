// Package reports renders a profile in each of iotrace's formats.
package reports

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/text"
)

// Options holds what a format needs besides the profile.
type Options struct {
	// Folder is where a format with Format.Folder puts its files.
	Folder string
}

// A Format is one way to render a profile.
type Format struct {
	Name string
	// About is a few words for help texts.
	About string
	// Binary formats are not written to a terminal.
	Binary bool
	// Folder formats put files into Options.Folder, and only notes into the writer.
	Folder bool

	write writeFunc
}

// Formats lists the formats, with the default first.
func Formats() []Format { return slices.Clone(formats) }

// Lookup finds a format by name. Its error lists the valid names.
func Lookup(name string) (Format, error) {
	var names []string
	for _, format := range formats {
		if format.Name == name {
			return format, nil
		}
		names = append(names, format.Name)
	}
	return Format{}, fmt.Errorf("unknown format %q: use one of %s", name, strings.Join(names, ", "))
}

// Check says beforehand whether Write would refuse this format and destination.
func Check(w io.Writer, format string, options Options) error {
	found, err := Lookup(format)
	switch {
	case err != nil:
		return err
	case found.Folder && options.Folder == "":
		return fmt.Errorf("the %s format is a folder of files: name it with iotrace report -o FOLDER", format)
	case found.Binary && text.IsTerminal(w):
		return fmt.Errorf("the %s format is not for a terminal: save it with iotrace report -o PATH", format)
	}
	return nil
}

// Write renders p to w, in colour if w is a terminal and NO_COLOR is not set.
func Write(w io.Writer, p profile.Profile, format string, options Options) error {
	if err := Check(w, format, options); err != nil {
		return err
	}
	found, _ := Lookup(format)
	if err := found.write(w, p, options); err != nil {
		return fmt.Errorf("write the %s report: %w", format, err)
	}
	return nil
}

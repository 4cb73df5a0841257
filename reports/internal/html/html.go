// Package html writes a report or a comparison as one page that needs no other file and no network.
//
// The findings and warnings stand in the page as HTML. The rest is data, which the scripts in assets add up and
// draw for whatever the reader chooses. assets/data.d.ts describes that data.
package html

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"errors"
	"html/template"
	"io"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/page"
	"iotrace/reports/internal/text"
)

var (
	//go:embed assets/*.html assets/*.js
	assets embed.FS
	//go:embed assets/page.css
	style string
	//go:embed third_party/echarts/echarts.min.js
	chartLibrary string
)

// Names and sentences are cut to so many columns, and a list shows maxSentences.
const (
	maxName      = 300
	maxSentence  = 4000
	maxSentences = 50
)

var functions = template.FuncMap{
	"name": name, "duration": text.Duration, "count": text.Count[int], "join": strings.Join, "mark": page.Mark,
	"sentence":     func(raw string) string { return text.Head(raw, maxSentence) },
	"maxSentences": func() int { return maxSentences },
	"share":        func(fraction float64) string { return text.Percent(int64(fraction*1e12), 1e12) },
	"started":      started, "chunks": drawChunks, "boxes": boxes, "bytes": text.Bytes,
}

// A document is what one kind of page is made of.
type document struct {
	// layout and scripts name files in assets.
	layout  string
	scripts []string
	// writeData writes the JSON that the scripts read.
	writeData func(io.Writer) error

	Title string
	Body  any
}

func (d document) write(w io.Writer) error {
	layout, err := template.New(d.layout).Funcs(functions).ParseFS(assets, "assets/layout.html", "assets/"+d.layout)
	if err != nil {
		return err
	}
	sources := []string{chartLibrary}
	for _, file := range d.scripts {
		source, err := assets.ReadFile("assets/" + file)
		if err != nil {
			return err
		}
		sources = append(sources, string(source))
	}
	script := strings.Join(sources, ";\n")
	var data strings.Builder
	encoder := base64.NewEncoder(base64.StdEncoding, &data)
	compressor := gzip.NewWriter(encoder)
	if err := errors.Join(d.writeData(compressor), compressor.Close(), encoder.Close()); err != nil {
		return err
	}
	// The hash lets the browser run this script and no other.
	sum := sha256.Sum256([]byte(script))
	hash := base64.StdEncoding.EncodeToString(sum[:])
	return layout.Execute(w, struct {
		document
		Style      template.CSS
		Script     template.JS
		ScriptHash string
		Data       template.HTML
	}{d, template.CSS(style), template.JS(script), hash, template.HTML(data.String())})
}

func name(raw string) string { return text.Tail(raw, maxName) }

func started(d *digest.Digest) string {
	return time.Unix(0, d.Start).UTC().Format("2006-01-02 15:04 MST")
}

func command(d *digest.Digest) string { return text.Middle(text.Command(d.Command), maxName) }

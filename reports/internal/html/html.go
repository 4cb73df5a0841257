// Package html writes a report as one page that needs no other file and no network.
package html

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"strings"
	"time"

	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/findings"
	"iotrace/reports/internal/page"
	"iotrace/reports/internal/text"
)

var (
	//go:embed assets/page.html
	layout embed.FS
	//go:embed assets/page.css
	style string
	//go:embed third_party/echarts/echarts.min.js
	chartLibrary string
	//go:embed assets/charts.js
	chartScript string
	//go:embed assets/tables.js
	tableScript string
)

// Names and commands are cut to maxName columns, and the page lists maxWarnings.
const (
	maxName     = 300
	maxWarnings = 50
)

type document struct {
	*page.Page
	Title, Started string
	Findings       []findings.Finding
	Charts         charts
	Tables         tables

	Style  template.CSS
	Script template.JS
	// ScriptHash lets the browser run Script and nothing else.
	ScriptHash string
}

// Write renders the page.
func Write(w io.Writer, d *digest.Digest) error {
	t, err := template.New("page.html").Funcs(template.FuncMap{
		"safe": text.Safe, "name": name, "duration": text.Duration, "bytes": text.Bytes,
		"percent": text.Percent, "count": text.Count[int], "join": strings.Join, "mark": page.Mark,
		"maxWarnings": func() int { return maxWarnings },
	}).ParseFS(layout, "assets/page.html")
	if err != nil {
		return err
	}
	script := strings.Join([]string{chartLibrary, chartScript, tableScript}, ";\n")
	hash := sha256.Sum256([]byte(script))
	return t.Execute(w, document{
		Page: page.New(w, d), Title: text.Head(text.Command(d.Command), maxName), Started: time.Unix(0, d.Start).UTC().Format("2006-01-02 15:04 MST"),
		Findings: findings.Find(d), Charts: chartsOf(d), Tables: tablesOf(d),
		Style: template.CSS(style), Script: template.JS(script), ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
	})
}

func name(raw string) string { return text.Tail(raw, maxName) }

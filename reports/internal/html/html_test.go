package html

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/diff"
	"iotrace/reports/internal/filter"
	"iotrace/reports/internal/sample"
	"iotrace/reports/internal/text"
)

var allCharts = []string{"rank-chart", "bandwidth", "activity", "sizes", "latencies", "matrix"}

// TestPage shares one browser, since starting it takes longer than most of these tests.
func TestPage(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	for name, test := range map[string]func(browser){
		"whole run": wholeRun, "choices": choices, "keyboard": keyboard, "folders": folders, "cut names": cutNames,
		"names stay text": namesStayText, "killed job": killedJob, "no calls": noCalls,
		"10,000 ranks": tenThousandRanks, "themes": themes, "narrow screen": narrowScreen, "numbers": numbers,
		"two runs": twoRuns, "one works for others": oneWorksForOthers, "one layer": oneLayer,
		"chunks and causes": chunksAndCauses, "targets and layers": targetsAndLayers,
	} {
		t.Run(name, func(t *testing.T) { test(b.in(t)) })
	}
}

func wholeRun(b browser) {
	b.open(render(b, checkpoint(), defaultLimits))
	b.expect("headings", b.texts("h2"), "Findings", "Where the time goes", "Calls", "Ranks", "I/O over time", "Files",
		"Datasets", "Sizes and latencies", "Messages")
	b.expect("charts", b.drawnCharts(), allCharts...)
	b.expectText("#split", "writing 2.14 s", "reading 200 ms", "metadata and other calls 40.0 ms", "MPI-IO 400 ms")
	b.expect("calls",
		b.rows("call-table", "Call", "Time", "Calls", "Rank min", "Rank mean", "Rank max", "Slowest rank"),
		"H5Dwrite|2.00 s|16|400 ms|500 ms|800 ms|2",
		"MPI_File_write_at_all|1.60 s|16|300 ms|400 ms|700 ms|2",
		"pwrite64|1.20 s|16|200 ms|300 ms|600 ms|2",
		"read|200 ms|16|50.0 ms|50.0 ms|50.0 ms|",
		"write|140 ms|5,000|0 s|35.0 ms|140 ms|0",
		"H5Fclose|40.0 ms|4|10.0 ms|10.0 ms|10.0 ms|")
	b.click(`#call-table .toggle[aria-label="H5Fclose"]`, "")
	b.expect("calls that read alike", b.rows("call-table", "Call", "Calls")[6:], "H5FD_truncate|4")
	b.expectText("#slowest", "The slowest is rank 2, with 860 ms against a mean of 595 ms",
		"most in H5Dwrite > MPI_File_write_at_all > pwrite64, where it took 300 ms longer")
	b.expect("files", b.rows("file-table", "Name", "Time", "Files", "Written", "Read"),
		"/run/|2.38 s|3|96.0 MiB|16.0 MiB", "out/|2.04 s|1|96.0 MiB|", "c.h5|2.04 s||96.0 MiB|",
		"input|200 ms|||16.0 MiB", "log|140 ms||48.8 KiB|")
	b.expect("messages", b.rows("pair-table", "Sender", "Receiver", "Bytes")[:2], "3|0|4.00 MiB", "2|3|3.00 MiB")
}

func choices(b browser) {
	b.open(render(b, checkpoint(), defaultLimits))
	calls := func() []string { return b.rows("call-table", "Call", "Time") }

	b.choose("#slowest button", "rank 2")
	b.expectText("#choice", "rank 2", "860 ms in 9 calls")
	b.expect("a rank's datasets", b.rows("dataset-table", "Dataset", "Time", "Written"),
		"/density|400 ms|8.00 MiB", "/velocity|400 ms|16.0 MiB")
	b.expect("a rank's messages", b.rows("pair-table", "Sender", "Receiver"), "2|3", "1|2")
	b.choose("#dataset-table button", "/velocity")
	b.expect("a rank's calls on a dataset", calls(),
		"H5Dwrite|400 ms", "MPI_File_write_at_all|350 ms", "pwrite64|300 ms")
	b.expect("a dataset's file", b.rows("file-table", "Name", "Time")[2:], "c.h5|400 ms")
	b.expect("findings that are elsewhere", b.texts(".elsewhere code"), "small-transfers")
	if focused := b.texts(":focus"); !slices.Equal(focused, []string{"/velocity"}) {
		b.Errorf("the focus went to %.100q", focused)
	}
	b.choosing(func() { evaluate[bool](b, "history.back(), true") })
	b.expect("choices after Back", b.texts(".chip"), "rank 2")
	b.choose(".chip", "rank 2")

	b.choose("#file-table button", "input")
	b.expect("a file's calls", calls(), "read|200 ms")
	b.expectText("#timeline-note", "from 2.00 s to 2.05 s")
	b.expect("a file's timeline", []string{b.press("activity")}, "rank 0, 0 s to 100 ms: only other I/O")
	b.expectText("#dataset-table", "Nothing matches")
	b.choose("#file-table button", "out/")
	b.expectText("#choice", "folder /run/out/", "2.04 s in 20 calls")
	b.choose("#choice button", "Show all")

	b.choose("#call-table button", "pwrite64")
	b.expect("a call's ranks", b.rows("rank-table", "Rank", "Time in calls", "Bytes")[:2],
		"2|600 ms|24.0 MiB", "0|200 ms|24.0 MiB")
	b.expect("zoomed boxes", b.texts(".box"), "H5Dwrite 2.00 s", "MPI_File_write_at_all 1.60 s", "pwrite64 1.20 s")
	b.choose("#call-table button", "pwrite64")

	b.choose("#findings button", "Show only these calls")
	b.expect("a finding's calls", calls(), "write|140 ms")
	b.expect("a finding's files", b.rows("file-table", "Name", "Writes"), "/run/|5,000", "log|5,000")
	if got := b.press("sizes"); got != "≤ 100 B: system calls 5,000" {
		b.Errorf("a finding's sizes: %s", got)
	}
}

func oneWorksForOthers(b browser) {
	b.open(render(b, aggregated(), defaultLimits))
	b.expectText("#slowest", "most in unlink, where it took 100 ms longer")
	b.expectText("header", "not ranks", "wrote 1.00 MiB")
	b.choose("#file-table button", "copy")
	b.expectText("#choice", "0 s in 0 calls, and 50.0 ms in programs that are not ranks")
}

func oneLayer(b browser) {
	p, err := filter.Layers(checkpoint(), []string{profile.LayerPOSIX})
	if err != nil {
		b.Fatal(err)
	}
	b.open(render(b, p, defaultLimits))
	b.expectText("#split", "writing 1.34 s", "system calls 1.54 s")
	b.expectText("#slowest", "rank 2, with 651 ms")
}

func keyboard(b browser) {
	b.open(render(b, checkpoint(), defaultLimits))
	right := func(steps int) string { return strings.Repeat(kb.ArrowRight, steps) }
	b.expect("readouts",
		[]string{
			b.press("activity", kb.ArrowDown), b.press("activity", right(23)), b.press("bandwidth", right(2)),
			b.press("matrix", kb.ArrowRight), b.press("rank-chart", right(2)),
		},
		"rank 1, 0 s to 100 ms: 25% writing, 25% metadata and other calls",
		"rank 1, 2.30 s to 2.40 s: 12% reading",
		"200 ms to 300 ms: wrote 8.94 MiB (89.4 MiB/s), read 0 B (0 B/s)",
		"rank 0 to rank 1: 1.00 MiB in 2 messages",
		"rank 2 on n1: 800 ms writing, 50.0 ms reading, 10.0 ms metadata and other calls")
	b.choosing(func() { b.press("rank-chart", kb.Enter) })
	b.expect("choice", b.texts(".chip"), "rank 2")
}

func folders(b browser) {
	b.open(render(b, manyFiles(6000), defaultLimits))
	rows := func() []string { return b.rows("file-table", "Name", "Time", "Files") }
	tree := rows()
	// The files take 6,000 × 6,001 / 2 µs, and the ten longest 59,955 µs.
	b.expect("tree", slices.Concat(tree[:3], tree[12:]), "/|18.0 s|6,001", "scratch/run/tree/|18.0 s|6,000",
		"file.6000|6.00 ms|", "5,990 more…|17.9 s|5,990", "etc/|2.00 ms|1")
	b.click("#file-table button", "5,990 more…")
	b.expectText("#file-table .rest", "5,890 more…")

	b.click("#file-table thead button", "Time")
	b.expect("shortest first", rows()[3:5], "file.1|1.00 µs|", "file.2|2.00 µs|")
	b.search("file-search", "TREE le.17*7")
	b.expect("search", rows()[:2], "/scratch/run/tree/file.177|177 µs|", "/scratch/run/tree/file.1707|1.71 ms|")
	b.expectText("#file-count", "20 names")
}

func cutNames(b browser) {
	most := defaultLimits
	most.names = 7
	b.open(render(b, manyFiles(1000), most))
	b.expect("tree", b.rows("file-table", "Name", "Time", "Files", "Written"),
		"/|504 ms|1,001|489 KiB", "scratch/run/tree/|502 ms|1,000|489 KiB", "(999 more files)|500 ms|999|488 KiB",
		"file.1000|1.00 ms||1,000 B", "etc/|2.00 ms|1|")
	b.expectText("#files .note", "more names than a page holds")
	b.click(`#file-table .toggle[aria-label="(999 more files)"]`, "")
	b.expect("names among the rest", b.rows("file-table", "Name", "Time")[3:5], "file.999|999 µs", "file.998|998 µs")
	b.search("file-search", "file.77")
	b.expect("search among the rest", b.rows("file-table", "Name", "Time", "Calls", "Written")[10:],
		"/scratch/run/tree/file.77|77.0 µs|1|77 B")

	most.extras = 900
	b.open(render(b, manyFiles(1000), most))
	b.expectText("#files .note", "the search does not find them")
	b.search("file-search", "tree/")
	// The files 901 to 999 are left, with 99 × 950 µs.
	b.expect("what is left", b.rows("file-table", "Name", "Time", "Files")[:1],
		"/scratch/run/tree/(999 more files)|94.0 ms|99")

	part := sample.NewPart("n1")
	part.Rank(0).Call("write", "/data/"+profile.Folded, "", profile.Row{Time: 2e6})
	part.Rank(0).Call("write", "/data/f", "", profile.Row{Time: 1e6})
	part.Files[1].FoldedFiles = 70
	b.open(render(b, sample.Profile(part), defaultLimits))
	b.expect("names that came folded", b.rows("file-table", "Name", "Files"), "/data/|71", "(70 more files)|70", "f|")
	b.expectText("#files .note", "more names than a page holds")
}

func chunksAndCauses(b browser) {
	b.open(render(b, columnReads(), defaultLimits))
	b.expectText(".chunks", "1,000 × 64 × 4,096 values, in chunks of 1 × 64 × 4,096",
		"A typical read selected 1,000 × 1 × 1 values, which are <1% of the 1,000 chunks that it touched",
		"Down: dimension 0, indexes 0 to 23 of 1,000. Across: dimension 2, all 4,096 values")
	b.expect("the selection", evaluate[[]string](b, `{
		const box = document.querySelector(".chunks .selected").getBBox();
		[box.x, box.y, box.width, box.height].map(percent => percent.toFixed(0));
	}`), "25", "0", "0", "100")
	b.expectText("#split", "storage (system calls) 1.00 s (12%)", "filters such as compression 6.00 s (75%)",
		"other work in the libraries 1.00 s")
	b.expect("datasets", b.rows("dataset-table", "Dataset", "In libraries"), "/t|88%")
}

func targetsAndLayers(b browser) {
	part := sample.NewPart("n1")
	p := part.Rank(0).Call("write", "/lustre/data.0", "", profile.Row{Time: 1e9, Bytes: 5 * mib})
	p.Placements = []profile.Placement{{File: part.File("/lustre/data.0"), Targets: []profile.TargetBytes{
		{Target: profile.MDT, Written: mib}, {Target: 7, Written: 3 * mib},
	}}}
	b.open(render(b, sample.Profile(part), defaultLimits))
	b.expect("targets", b.rows("target-table", "Target", "Written", "Share"), "OST 7|3.00 MiB|75%", "MDT|1.00 MiB|25%")
	b.expectText("#targets", "another 1.00 MiB are unknown")
	for _, layer := range profile.IOLayers {
		if evaluate[string](b, fmt.Sprintf("colour(%q)", layer)) == "" {
			b.Errorf("the layer %s lacks a colour", layer)
		}
	}
}

func namesStayText(b browser) {
	b.open(render(b, crowd(3, markup), defaultLimits))
	file := "/" + markupText + "/" + markupText + "1"
	b.expect("finding", b.texts(".finding dd")[:2], file, markupText)
	b.expect("warning", b.texts(".warnings li"), markupText+" is not probed")
	b.expectText("#boxes", strings.ReplaceAll(markupText, ">", ""))
	b.search("file-search", "<script>1")
	b.choose("#file-table button", file)
	b.expect("choice", b.texts(".chip"), "file "+file)
	if got := b.press("rank-chart"); !strings.Contains(got, markupText) {
		b.Errorf("the host reads %q", got)
	}
	b.expect("injected elements", b.texts("img, main script"))
}

func killedJob(b browser) {
	b.open(render(b, killed(), defaultLimits))
	b.expectText("header", "A signal ended ranks 0-2", "137")
	b.expectText(".stalls", "ranks 0,2", "9.95 s: MPI_File_write_all on /out", "rank 1: in no traced call")
	b.expect("calls", b.rows("call-table", "Call", "Time"), "MPI_File_write_all|", "pwrite64|2.00 ms")
	b.expect("readouts", []string{b.press("activity"), b.press("activity", kb.ArrowDown)},
		"rank 0, 0 s to 100 ms: in a call that had not returned", "rank 1, 0 s to 100 ms: no I/O")
}

func noCalls(b browser) {
	part := sample.NewPart("n1")
	b.open(render(b, sample.Profile(part), defaultLimits))
	b.expect("headings", b.texts("h2"), "Findings", "Calls")

	part.Process("first", 0)
	part.Process("second", 0)
	b.open(render(b, sample.Profile(part), defaultLimits))
	b.expect("charts", b.drawnCharts())
	b.expectText("header", "added up", "--job")
}

func tenThousandRanks(b browser) {
	page := render(b, crowd(10_000, strings.Repeat("<", maxName+1)), defaultLimits)
	if len(page) >= 5e6 {
		b.Errorf("the page has %d bytes", len(page))
	}
	b.open(page)
	b.expect("charts", b.drawnCharts(), allCharts...)
	b.expectText(".note", "the 10,000 ranks are in", "as many as 157 ranks")
	b.expectText("#file-count", "10,001 files")
	b.expect("spread", b.rows("call-table", "Call", "Rank min", "Rank max", "Slowest rank")[1:2],
		"H5Dwrite|1.00 s|3.00 s|3333")
	b.choose("#findings button", "Show only these calls")
	b.expect("spread over groups", b.rows("call-table", "Call", "Rank min", "Rank mean")[:1], "H5Dwrite|~1.00 s|1.05 s")
	b.choose("#choice button", "Show all")
	b.search("rank-search", "5000")
	b.expect("the group of a rank", b.rows("rank-table", "Rank"), "4998–5000")
	b.choose("#slowest button", "rank 3333")
	b.expectText("#choice", "3.01 s in 1,012 calls")
	b.expectText("#file-count", "2 files")
	b.expectText("#timeline-note", "ranks 3320–3359")
}

func themes(b browser) {
	prefer := func(scheme string) {
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
		media := emulation.SetEmulatedMediaParams{Features: features}
		if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, media); err != nil {
			b.Fatal(err)
		}
	}
	colours := func() []string {
		return evaluate[[]string](b, `[getComputedStyle(document.documentElement).backgroundColor,
			echarts.getInstanceByDom(document.querySelector("#sizes .plot")).getOption().xAxis[0].axisLabel.color]`)
	}
	prefer("dark")
	defer prefer("light")
	b.open(render(b, checkpoint(), defaultLimits))
	b.expect("dark", colours(), "rgb(17, 22, 28)", "#a0acba")
	b.click("#theme", "Light theme")
	b.expect("light", colours(), "rgb(244, 246, 248)", "#566372")
}

func narrowScreen(b browser) {
	b.do(chromedp.EmulateViewport(390, 800))
	defer b.do(chromedp.EmulateReset())
	for _, page := range [][]byte{render(b, crowd(300, "name"), defaultLimits), renderDiff(b)} {
		b.open(page)
		if width := evaluate[int](b, "document.documentElement.scrollWidth"); width > 390 {
			b.Errorf("the page is %d px wide", width)
		}
		b.expect("labels that overlap or are cut", evaluate[[]string](b, `[
			...document.querySelectorAll(".plot")
		].flatMap(plot => {
			const chart = echarts.getInstanceByDom(plot);
			const labels = chart.getZr().storage.getDisplayList(true).filter(shape => shape.style.text).map(label => {
				const box = label.getBoundingRect().clone();
				box.applyTransform(label.getComputedTransform());
				return {text: label.style.text, box};
			});
			return labels.length < 4 ? ["no labels"] : labels.filter(a =>
				a.box.x < 0 || a.box.x + a.box.width > chart.getWidth() ||
				labels.some(b => a !== b && a.box.intersect(b.box))
			).map(label => label.text);
		})`))
	}
}

// numbers checks that the scripts word figures exactly as the other reports do.
func numbers(b browser) {
	b.open(render(b, checkpoint(), defaultLimits))
	values := []int64{0, 1, 999, 1000, 1125, 1152, 1375, 9995, 10_250, 99_950, 100_500, 999_499, 999_500, 1 << 52}
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		values = append(values, random.Int64N(1<<random.IntN(50)+1))
	}
	var calls, want []string
	for _, n := range values {
		calls = append(calls, fmt.Sprintf("format.duration(%d), format.bytes(%[1]d), format.count(%[1]d)", n),
			fmt.Sprintf("format.percent(%d, 200)", n%201))
		want = append(want, text.Duration(n), text.Bytes(n), text.Count(n), text.Percent(n%201, 200))
	}
	for i, got := range evaluate[[]string](b, "["+strings.Join(calls, ",")+"]") {
		if got != want[i] {
			b.Errorf("%d reads %q, want %q", values[i/4], got, want[i])
		}
	}
}

func renderDiff(t testing.TB) []byte {
	t.Helper()
	var page bytes.Buffer
	before, after := diff.RunOf(digestOf(t, checkpoint())), diff.RunOf(digestOf(t, crowd(3, markup)))
	if err := WriteDiff(&page, diff.Of(before, after)); err != nil {
		t.Fatal(err)
	}
	return page.Bytes()
}

func twoRuns(b browser) {
	b.open(renderDiff(b))
	b.expectText(".headline", "from 2.38 s to 5.04 s (+112%)")
	b.expectText(".warnings", "number of ranks")
	b.expectText("#facts", "Ranks43")
	b.expect("charts", b.drawnCharts(), "bandwidth-0", "activity-0", "bandwidth-1", "activity-1")
	b.search("paths-search", "h5dwrite")
	b.expect("calls", b.rows("paths-table", "Name", "Change", "Time before", "Time after", "Calls after")[:2],
		"H5Dwrite|+3.00 s (+150%)|2.00 s|5.00 s|3,000", "H5Dwrite > MPI_File_write_at_all|-1.60 s (gone)|1.60 s|0 s|0")
	b.expectText("#files-table", "/shared.h5 was /run/out/c.h5", markupText)
	b.expect("injected elements", b.texts("img, main script"))
}

// BenchmarkOpen times a page until it is drawn.
func BenchmarkOpen(b *testing.B) {
	for _, name := range []string{"10000ranks", "60000files"} {
		b.Run(name, func(b *testing.B) {
			p := crowd(10_000, "part")
			if name == "60000files" {
				p = manyFiles(60_000)
			}
			page, chromium := render(b, p, defaultLimits), newBrowser(b)
			for b.Loop() {
				chromium.open(page)
			}
			b.ReportMetric(float64(len(page)), "bytes")
		})
	}
}

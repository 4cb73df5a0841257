package html

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/chromedp/chromedp"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/sample"
)

const (
	hostile     = "</script><img src=x onerror=alert(1)>\"'{a|b}<!--\n\x1b[31m\xff"
	hostileText = `</script><img src=x onerror=alert(1)>"'{a|b}<!--\n\x1b[31m\xff`
)

// job has ranks that each write a file of their own in small pieces, and send to many others.
func job(ranks int, name string) profile.Profile {
	var parts []*sample.Part
	for rank := range ranks {
		if rank%50 == 0 {
			part := sample.NewPart(fmt.Sprint(name, rank/50))
			part.Command, part.Layers = []string{"app", name}, append(part.Layers, profile.LayerMPI)
			part.Warnings = []profile.Warning{{Text: name + " is not probed", Incomplete: true}}
			parts = append(parts, part)
		}
		p := parts[len(parts)-1].Rank(rank)
		file, time := fmt.Sprint("/", name, rank), int64(1e9+rank*1e5)
		p.Call("@"+strings.ReplaceAll(name, ">", ""), "", "", profile.Row{Time: 4e9, First: 1})
		p.Call("H5Dwrite", file, name, profile.Row{Calls: 1000, Time: time, Bytes: int64(64e3 - rank)})
		p.Call("H5Dwrite > pwrite64", file, name, profile.Row{Calls: 1000, Time: time / 2, Bytes: int64(64e3 - rank), Sequential: 1000})
		p.BinWidth = 1 << 27
		for bin := range 74 {
			p.Bins = append(p.Bins, profile.Bin{Time: int64(1+(rank/200+bin)%7) << 22})
		}
		for step := range min(ranks, 64) {
			p.Sends = append(p.Sends, profile.Sends{
				Group: profile.WorldGroup, Peer: int32((rank + step*(ranks/64+1)) % ranks), Messages: 1, Bytes: int64(1000 + 100*step),
			})
		}
	}
	return sample.Profile(parts...)
}

func render(t testing.TB, p profile.Profile) []byte {
	t.Helper()
	d, err := digest.Of(p)
	if err != nil {
		t.Fatal(err)
	}
	var page bytes.Buffer
	if err := Write(&page, d); err != nil {
		t.Fatal(err)
	}
	if !utf8.Valid(page.Bytes()) {
		t.Error("the page is not valid UTF-8")
	}
	return page.Bytes()
}

func expect(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func (b browser) drawnCharts() []string {
	return evaluate[[]string](b, `[...document.querySelectorAll('.chart')].filter(chart => {
		const canvas = chart.querySelector('canvas');
		return canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean);
	}).map(chart => chart.id)`)
}

func TestPage(t *testing.T) {
	b := newBrowser(t)
	allCharts := []string{"split", "paths", "heat", "sizes", "latencies", "matrix"}
	b.open(render(t, job(3, hostile)))

	t.Run("findings come first", func(t *testing.T) {
		expect(t, "headings", b.texts("h2"), "Findings", "Where the time goes", "Call paths", "I/O over time",
			"Transfer sizes", "Latencies", "Files", "Datasets", "Messages")
		expect(t, "findings", b.texts(".finding code"), "small-transfers")
		expect(t, "charts", b.drawnCharts(), allCharts...)
	})

	t.Run("names stay text", func(t *testing.T) {
		expect(t, "finding", b.texts(".finding dd"), "/"+hostileText+"2", hostileText, "H5Dwrite > pwrite64")
		expect(t, "warning", b.texts(".warnings li"), hostileText+" is not probed")
		x, y := b.point("paths", 50, 15)
		b.do(chromedp.MouseEvent("mouseMoved", x, y), chromedp.WaitVisible(chromedp.CSS(`#paths [style*="pre-wrap"]`)))
		if tip := b.texts("#paths")[0]; !strings.HasPrefix(tip, strings.ReplaceAll(hostileText, ">", "")) {
			t.Errorf("the tooltip is %q", tip)
		}
		expect(t, "injected elements", b.texts("img"))
	})

	t.Run("a cell tells its value", func(t *testing.T) {
		x, y := b.point("matrix", 300, 50)
		b.do(chromedp.MouseEvent("mouseMoved", x, y), chromedp.WaitVisible(chromedp.CSS(`#matrix [style*="pre-wrap"]`)))
		expect(t, "tooltip", b.texts("#matrix"), "rank 0 to rank 1\n1,100 bytes")
	})

	t.Run("call paths zoom", func(t *testing.T) {
		const view = `{const axis = echarts.getInstanceByDom(document.getElementById('paths')).getOption().xAxis[0]; axis.max - axis.min}`
		b.do(chromedp.MouseClickXY(b.point("paths", 900, 45)))
		if width := evaluate[float64](b, view); width != 1.50015e9 {
			t.Errorf("zoomed to %g ns, want the time of pwrite64", width)
		}
		b.do(chromedp.Click(chromedp.CSS("#zoom-out")))
		if width := evaluate[float64](b, view); width != 15.0003e9 {
			t.Errorf("zoomed out to %g ns, want all", width)
		}
	})

	t.Run("tables sort", func(t *testing.T) {
		name := "/" + hostileText
		expect(t, "by time", b.texts("#files td:first-child"), name+"2", name+"1", name+"0")
		b.do(chromedp.Click(chromedp.CSS("#files th:nth-child(8)")))
		expect(t, "by bytes", b.texts("#files td:first-child"), name+"0", name+"1", name+"2")
		b.do(chromedp.Click(chromedp.CSS("#files th:first-child")), chromedp.Click(chromedp.CSS("#files th:first-child")))
		expect(t, "by name, backwards", b.texts("#files td:first-child"), name+"2", name+"1", name+"0")
	})

	t.Run("no calls", func(t *testing.T) {
		b.open(render(t, sample.Profile(sample.NewPart("n1"))))
		expect(t, "charts", b.drawnCharts())
		expect(t, "headings", b.texts("h2"), "Findings", "Call paths", "Messages")
	})

	t.Run("10,000 ranks", func(t *testing.T) {
		page := render(t, job(10_000, strings.Repeat("<", 1000)))
		if len(page) >= 5e6 {
			t.Errorf("the page has %d bytes", len(page))
		}
		b.open(page)
		expect(t, "charts", b.drawnCharts(), allCharts...)
		notes := strings.Join(b.texts(".note"), "\n")
		for _, limit := range []string{"mean of up to 160 ranks", "adds up 157 ranks", "The 250 with most time, of 10,000"} {
			if !strings.Contains(notes, limit) {
				t.Errorf("no note says %q:\n%s", limit, notes)
			}
		}
	})
}

func TestMatrixKeepsEveryByte(t *testing.T) {
	d, err := digest.Of(job(130, "f"))
	if err != nil {
		t.Fatal(err)
	}
	var sent float64
	for _, cell := range matrixOf(d).Cells {
		sent += cell[2]
	}
	if want := 130 * (64*1000 + 100*63*64/2.0); sent != want {
		t.Errorf("the matrix holds %g bytes, want %g", sent, want)
	}
}

// BenchmarkOpen times a page of 10,000 ranks until its first frame is drawn.
func BenchmarkOpen(b *testing.B) {
	page, chromium := render(b, job(10_000, "scratch/run/part")), newBrowser(b)
	chromium.do()
	for b.Loop() {
		chromium.open(page)
		if _, err := chromedp.Run(chromium.ctx, chromedp.Evaluate[float64]("new Promise(requestAnimationFrame)", chromedp.EvalAwaitPromise)); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(len(page)), "bytes")
}

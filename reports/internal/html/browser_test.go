package html

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"iotrace/internal/testenv"
)

// A browser is headless Chromium. It fails its test on a script's error or a request for another file.
type browser struct {
	testing.TB
	ctx context.Context
}

// patience bounds the start of a browser and each test in it. It is a hundred times what an idle machine needs.
const patience = 5 * time.Minute

func newBrowser(t testing.TB) browser {
	t.Helper()
	testenv.RequireTools(t, "chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"), chromedp.WindowSize(1200, 900), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.WSURLReadTimeout(patience))
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)

	var mutex sync.Mutex
	var faults []string
	ctx, closeTab := chromedp.NewContext(ctx, chromedp.WithListener(func(event any) {
		mutex.Lock()
		defer mutex.Unlock()
		switch event := event.(type) {
		case *runtime.EventExceptionThrown:
			faults = append(faults, event.ExceptionDetails.Text+" "+event.ExceptionDetails.Exception.Description)
		case *network.EventRequestWillBeSent:
			if filepath.Base(event.Request.URL) != "report.html" {
				faults = append(faults, "a request for "+event.Request.URL)
			}
		}
	}))
	t.Cleanup(func() {
		closeTab()
		stop()
		mutex.Lock()
		defer mutex.Unlock()
		for _, fault := range faults {
			t.Error(fault)
		}
	})
	// A headless window has no focus before its first key or click, and so sends no focus events.
	focused := emulation.SetFocusEmulationEnabledParams{Enabled: true}
	if _, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, focused); err != nil {
		t.Fatal(err)
	}
	return browser{t, ctx}
}

// in returns the same browser for a subtest, with a deadline of its own.
func (b browser) in(t testing.TB) browser {
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	t.Cleanup(cancel)
	return browser{t, ctx}
}

func (b browser) open(page []byte) {
	b.Helper()
	b.do(chromedp.Navigate("file://" + save(b, page)))
	b.await(`!document.querySelector("[aria-busy]")`)
}

func save(t testing.TB, page []byte) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(name, page, 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

func evaluate[T any](b browser, expression string) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	if err != nil {
		b.Fatalf("%s: %v", expression, err)
	}
	return value
}

// await returns in the first frame in which a condition holds.
func (b browser) await(condition string) {
	b.Helper()
	evaluate[bool](b, `new Promise(done => {
		const check = () => (`+condition+`) ? done(true) : requestAnimationFrame(check);
		requestAnimationFrame(check);
	})`)
}

// choosing does something that changes the choice, and waits until the page has been redrawn for it.
func (b browser) choosing(action func()) {
	b.Helper()
	evaluate[bool](b, `addEventListener("hashchange", () => window.redrawn = true, {once: true});
		window.redrawn = false`)
	action()
	b.await("window.redrawn")
}

// click uses the mouse on the first element with exactly this text.
func (b browser) click(selector, text string) {
	b.Helper()
	middle := evaluate[[2]float64](b, fmt.Sprintf(`{
		const target = [...document.querySelectorAll(%q)].find(e => e.textContent === %q);
		target.scrollIntoView({block: "center"});
		const box = target.getBoundingClientRect();
		[box.x + box.width / 2, box.y + box.height / 2];
	}`, selector, text))
	b.do(chromedp.MouseClickXY(middle[0], middle[1]))
}

func (b browser) choose(selector, text string) {
	b.Helper()
	b.choosing(func() { b.click(selector, text) })
}

func (b browser) search(id, words string) {
	b.Helper()
	evaluate[bool](b, fmt.Sprintf(`byId(%q).value = %q, byId(%[1]q).dispatchEvent(new Event("input", {bubbles: true}))`,
		id, words))
}

// press gives a chart the keyboard, and returns what the chart reads out after these keys.
func (b browser) press(chart string, keys ...string) string {
	b.Helper()
	b.do(chromedp.Focus(chromedp.CSS("#"+chart+" .frame")), chromedp.KeyEvent(strings.Join(keys, "")))
	return b.texts("#" + chart + " .readout")[0]
}

func (b browser) texts(selector string) []string {
	b.Helper()
	return evaluate[[]string](b, fmt.Sprintf("[...document.querySelectorAll(%q)].map(e => e.textContent)", selector))
}

// rows gives some columns of a table, joined by bars.
func (b browser) rows(table string, titles ...string) []string {
	b.Helper()
	return evaluate[[]string](b, fmt.Sprintf(`{
		const [head, ...rows] = byId(%q).querySelector("table").rows;
		const columns = %q.split("|").map(title => [...head.cells].findIndex(cell => cell.textContent === title));
		rows.map(row => columns.map(column => row.cells[column].textContent).join("|"));
	}`, table, strings.Join(titles, "|")))
}

func (b browser) drawnCharts() []string {
	b.Helper()
	return evaluate[[]string](b, `[...document.querySelectorAll(".chart")].filter(chart => {
		const canvas = chart.querySelector("canvas");
		return canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean);
	}).map(chart => chart.id)`)
}

func (b browser) expect(what string, got []string, want ...string) {
	b.Helper()
	if !slices.Equal(got, want) {
		b.Errorf("%s:\n got %q\nwant %q", what, got, want)
	}
}

func (b browser) expectText(selector string, phrases ...string) {
	b.Helper()
	text := strings.Join(strings.Fields(strings.Join(b.texts(selector), " ")), " ")
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			b.Errorf("%s does not say %q: %.2000s", selector, phrase, text)
		}
	}
}

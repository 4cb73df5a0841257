package html

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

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

func newBrowser(t testing.TB) browser {
	t.Helper()
	testenv.RequireTools(t, "chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath("chromium"), chromedp.WindowSize(1200, 900), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, expire := context.WithTimeout(context.Background(), 3*time.Minute)
	ctx, stop := chromedp.NewExecAllocator(ctx, options...)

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
		expire()
		mutex.Lock()
		defer mutex.Unlock()
		for _, fault := range faults {
			t.Error(fault)
		}
	})
	return browser{t, ctx}
}

func (b browser) open(page []byte) {
	b.Helper()
	name := filepath.Join(b.TempDir(), "report.html")
	if err := os.WriteFile(name, page, 0o600); err != nil {
		b.Fatal(err)
	}
	b.do(chromedp.Navigate("file://" + name))
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

func evaluate[T any](b browser, expression string) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	if err != nil {
		b.Fatalf("%s: %v", expression, err)
	}
	return value
}

func (b browser) texts(selector string) []string {
	b.Helper()
	return evaluate[[]string](b, "[...document.querySelectorAll('"+selector+"')].map(e => e.textContent)")
}

// point scrolls to an element, and returns the place that is x and y pixels into it.
func (b browser) point(id string, x, y float64) (float64, float64) {
	b.Helper()
	corner := evaluate[[2]float64](b, "{const e = document.getElementById('"+id+"'); e.scrollIntoView(); const r = e.getBoundingClientRect(); [r.x, r.y]}")
	return corner[0] + x, corner[1] + y
}

// Package pagetest opens pages in a real, headless Chromium.
//
// With TRAIN_TEST_SHOTS naming a folder, it also keeps screenshots there: of
// each page light, dark and on a phone, and of each hover.
package pagetest

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// Browser is a Chromium that lasts as long as a test.
type Browser struct{ ctx context.Context }

// Start launches the Chromium or Chrome on PATH, and skips the test if there is none.
func Start(t *testing.T) *Browser {
	t.Helper()
	path := ""
	for _, name := range []string{"google-chrome", "chromium-browser", "chromium"} {
		if found, err := exec.LookPath(name); err == nil {
			path = found
		}
	}
	if path == "" {
		t.Skip("chromium is not on PATH")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		// The browser's own errands get no further than the pages' would.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true),
		// Chromium does not start as root with its sandbox.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	must(t, chromedp.Do(ctx))
	return &Browser{ctx}
}

// Tab shows one page.
type Tab struct {
	t    *testing.T
	ctx  context.Context
	name string

	mutex  sync.Mutex
	faults []string
}

// Open serves a page on loopback and loads it. The test fails if the page is
// wider than a phone, or if by the test's end it has made a request, thrown, or
// written to the console.
func (b *Browser) Open(t *testing.T, name string, content []byte) *Tab {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html") // As from a file, the page must name its own encoding.
		_, _ = w.Write(content)                     // The browser would report it.
	}))
	t.Cleanup(server.Close)
	ctx, cancel := chromedp.NewContext(b.ctx)
	t.Cleanup(cancel)
	tab := &Tab{t: t, ctx: ctx, name: name}
	must(t, chromedp.Listen(ctx, func(event any) { tab.watch(event, server.URL+"/") }))
	t.Cleanup(func() {
		if faults := tab.Faults(); faults != nil {
			t.Errorf("page %s: %s", name, strings.Join(faults, "\n"))
		}
	})

	must(t, chromedp.Do(ctx, chromedp.EmulateViewport(phoneWidth, 800), chromedp.Navigate(server.URL)))
	if width := Evaluate[int](tab, "document.documentElement.scrollWidth"); width > phoneWidth {
		t.Errorf("page %s is %d pixels wide on a phone of %d", name, width, phoneWidth)
	}
	tab.shoot("phone", chromedp.FullScreenshot(100))
	must(t, chromedp.Do(ctx, chromedp.EmulateViewport(1280, 900)))
	for _, theme := range []string{"dark", "light"} {
		_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}},
		})
		must(t, err)
		tab.shoot(theme, chromedp.FullScreenshot(100))
	}
	return tab
}

const phoneWidth = 360

func (tab *Tab) watch(event any, own string) {
	tab.mutex.Lock()
	defer tab.mutex.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if url := e.Request.URL; url != own && !strings.HasPrefix(url, "data:") {
			tab.faults = append(tab.faults, "requested "+url)
		}
	case *runtime.EventExceptionThrown:
		tab.faults = append(tab.faults, fmt.Sprintf("threw %+v", e.ExceptionDetails.Exception))
	case *runtime.EventConsoleAPICalled:
		tab.faults = append(tab.faults, fmt.Sprintf("called console.%s", e.Type))
	case *log.EventEntryAdded:
		tab.faults = append(tab.faults, "logged "+e.Entry.Text)
	}
}

// Faults returns, and forgets, the requests, exceptions and console messages so far.
func (tab *Tab) Faults() (faults []string) {
	Evaluate[int](tab, "0") // Earlier events arrive before its answer.
	tab.mutex.Lock()
	defer tab.mutex.Unlock()
	faults, tab.faults = tab.faults, nil
	return faults
}

// Evaluate returns the value of a JavaScript expression in a tab.
func Evaluate[T any](tab *Tab, expression string) T {
	tab.t.Helper()
	value, err := chromedp.Run(tab.ctx, chromedp.Evaluate[T](expression))
	must(tab.t, err)
	return value
}

// Text is what the page shows.
func (tab *Tab) Text() string { return Evaluate[string](tab, "document.body.innerText") }

// Hover moves the mouse onto the chart with a title, to shares of its width and
// height from the lower left, and returns the words that then appear.
func (tab *Tab) Hover(title string, across, up float64) string {
	tab.t.Helper()
	at := Evaluate[[]float64](tab, fmt.Sprintf(`(() => {
		const plane = [...document.querySelectorAll(".plane")].find((p) => p.ariaLabel === %q);
		plane.scrollIntoView({ block: "center" });
		const box = plane.getBoundingClientRect();
		return [box.left + %g * box.width, box.bottom - %g * box.height];
	})()`, title, across, up))
	must(tab.t, chromedp.Do(tab.ctx, chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, at[0], at[1])))
	tab.shoot("hover", chromedp.CaptureScreenshot())
	return strings.Join(strings.Fields(Evaluate[string](tab, `document.querySelector(".tip")?.innerText ?? ""`)), " ")
}

func (tab *Tab) shoot(view string, camera chromedp.Action[[]byte]) {
	if dir := os.Getenv("TRAIN_TEST_SHOTS"); dir != "" {
		picture, err := chromedp.Run(tab.ctx, camera)
		must(tab.t, err)
		must(tab.t, os.WriteFile(filepath.Join(dir, tab.name+"-"+view+".png"), picture, 0o666))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

package progress

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestPlainLinesWithoutATerminal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		meter := Start(&out, "downloading", 4e6)
		meter.Set(1e6)
		time.Sleep(lineEvery)
		meter.Set(2e6)
		meter.Set(3e6)
		meter.Stop()
		StartIfLong(&out, "reading", 4e6).Stop()
		if want := "downloading (4.0 MB)\ndownloading: 50% of 4.0 MB\n"; out.String() != want {
			t.Errorf("got %q, want %q", out.String(), want)
		}
	})
}

func TestControlCharactersInLabelsAreEscaped(t *testing.T) {
	var out strings.Builder
	Start(&out, "reading é\x1b[2J\n\u202e.txt", 1).Stop()
	if want := `reading é\x1b[2J\n\u202e.txt (1 B)` + "\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

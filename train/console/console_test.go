package console_test

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"thalweg/train/console"
)

func ExampleConsole_Printf() {
	console.New(os.Stdout).Printf("reading %s", "\x1b[2Jstory.txt")
	// Output: reading ␛[2Jstory.txt
}

func harmless(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool {
		return unicode.IsControl(r) && r != '\n' && r != '\t' || r == '\u202e'
	})
}

var pieces = rapid.SliceOf(rapid.SampledFrom([]string{"a", "é", "🙂", "\n", "\r", "\x1b", "\a", "\x7f", "\u009b", "\x9b", "\xf0\x9f", "\u202e"}))

func TestAStreamIsAsSafeAsAString(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(pieces.Draw(t, "pieces"), "")
		var streamed bytes.Buffer
		w := console.SafeWriter(&streamed)
		for i := range len(text) {
			if _, err := w.Write([]byte{text[i]}); err != nil {
				t.Fatal(err)
			}
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		if safe := console.Safe(text); !harmless(safe) || streamed.String() != safe {
			t.Fatalf("%q became %q, and %q as a stream", text, safe, streamed.String())
		}
	})
}

func TestOrdinaryTextIsLeftAlone(t *testing.T) {
	const text = "“Voilà”, said 小明 👩‍👧\n\tשלום"
	if got := console.Safe(text); got != text {
		t.Errorf("got %q", got)
	}
}

func TestJSONIsSafeAndLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.ToValidUTF8(strings.Join(pieces.Draw(t, "pieces"), ""), "?")
		var out bytes.Buffer
		var back string
		if err := console.WriteJSON(&out, text); err != nil {
			t.Fatal(err)
		}
		if err := json.Unmarshal(out.Bytes(), &back); err != nil || back != text || !harmless(out.String()) {
			t.Fatalf("%q became %q: %v", text, out.String(), err)
		}
	})
}

func TestWithoutATerminalProgressIsPlainLines(t *testing.T) {
	var out bytes.Buffer
	c := console.New(&out)
	meter := c.Meter("step", 10)
	if !meter.Due() {
		t.Error("a new meter is not due")
	}
	meter.Show(2, "loss 1.5")
	c.Logger().With("run", "a").Warn("torn", "step", 3)
	meter.Show(9, "")
	meter.Close()
	lines := strings.Split(out.String(), "\n")
	if len(lines) != 4 || lines[0] != "step 2/10  loss 1.5" || lines[1] != "warning: torn  run=a  step=3" || !strings.HasSuffix(lines[2], "s left") {
		t.Errorf("got %q", lines)
	}
}

func TestSuggestion(t *testing.T) {
	names := []string{"adam", "adamw", "muon", "sgd"}
	for typed, want := range map[string]string{"AdamW": `"adamw"`, "moun": `"muon"`, "lbfgs": "", "": ""} {
		if got := console.Suggestion(typed, names); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%q: got %q, want %s", typed, got, want)
		}
	}
}

package main

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"thalweg/internal/testenv"
)

func TestADivergedRunNamesItsCureAndTheCureWorks(t *testing.T) {
	testenv.Isolate(t)
	t.Chdir(t.TempDir())
	expect := func(status int, line string) (stdout, stderr string) {
		t.Helper()
		var out, log bytes.Buffer
		if got := execute(t.Context(), strings.Fields(line), &out, &log); got != status {
			t.Fatalf("train %s: status %d, want %d:\n%s", line, got, status, &log)
		}
		return out.String(), log.String()
	}
	_, log := expect(exitDiverged, "--model tanh-net --lr 1.5 --steps 60 --out wild")
	text, _ := expect(0, "diagnose wild --verify --json")
	var d struct {
		Findings []struct {
			Trouble, Evidence, Cure string
			Verify                  struct{ Helped bool }
		}
	}
	if err := json.Unmarshal([]byte(text), &d); err != nil || len(d.Findings) != 1 {
		t.Fatal(err, text)
	}
	f := d.Findings[0]
	if f.Trouble != "stability-limit" || !f.Verify.Helped || !strings.Contains(log, f.Evidence) || !strings.Contains(log, f.Cure) {
		t.Errorf("the diagnosis is %s, and the run printed:\n%s", text, log)
	}
	expect(0, strings.TrimPrefix(filepath.ToSlash(f.Cure), "train ")+" --out cured")
	if text, _ := expect(0, "diagnose cured --json"); !strings.Contains(strings.Join(strings.Fields(text), ""), `"findings":[]`) {
		t.Errorf("the cured run has %s", text)
	}
	expect(exitUsage, "diagnose nowhere")
	expect(exitUsage, "diagnose wild --stop-after 5")
}

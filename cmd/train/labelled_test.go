package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAClassifierFromStartToReport(t *testing.T) {
	t.Chdir(t.TempDir())
	stdout, _ := command(t, 0, strings.Fields("--model logreg --data demo --steps 20 --threads 1 --out runs/a")...)
	contains(t, stdout, "val_accuracy", "sharpness", "report.html")
	summary := commandJSON(t, "val_loss val_accuracy sharpness preconditioned_sharpness batch_curvature stability_limit", "resume", "runs/a")
	if got := commandJSON(t, "loss", "eval", "runs/a", "--data", "demo"); got["accuracy"] != summary["val_accuracy"] {
		t.Errorf("eval gives %v, and the run %v", got, summary)
	}
	probed := commandJSON(t, "top bottom trace residual converged page", "probe", "runs/a", "--top", "2")
	if len(probed["top"].([]any)) != 2 || probed["converged"] != true {
		t.Errorf("got %v", probed)
	}
	command(t, 0, "report", "runs", "--out", "pages/all.html")
	for page, words := range map[string]string{filepath.Join("runs", "a", "probe.html"): "Spectral density", filepath.Join("pages", "all.html"): "Validation accuracy"} {
		text, err := os.ReadFile(page)
		check(t, err)
		contains(t, string(text), words)
	}
	for line, words := range map[string]string{
		"sample runs/a": "not a language model", "export runs/a out": "not a language model", "probe runs/a --top 0": "--top", "probe runs/a --top 99": "1 to 10",
		"probe runs/a --dtype bf16": "too coarse", "report runs --out runs/a/config.toml": "not a page", "report none": "not a run", "lab redi": `"reddi"`,
	} {
		_, stderr := command(t, exitUsage, strings.Fields(line)...)
		contains(t, stderr, words)
	}
}

func TestAFailedClaimExitsWith4(t *testing.T) {
	stdout, _ := command(t, 0, "lab")
	contains(t, stdout, "reddi")
	// Two steps are too few for any optimizer to get anywhere.
	stdout, _ = command(t, exitClaim, "lab", "reddi", "--steps", "2", "--out", t.TempDir(), "--json")
	object(t, stdout, "claims results")
}

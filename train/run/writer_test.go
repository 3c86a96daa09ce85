package run

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"thalweg/internal/usage"
)

// refused returns Start's error, having checked that it blames the input and
// that the folder is as it was.
func refused(t *testing.T, dir string, config any, mayDiffer ...string) error {
	t.Helper()
	before := contents(t, dir)
	_, err := Start(dir, config, quiet, mayDiffer...)
	if !usage.Is(err) {
		t.Fatalf("got %v, want a usage error", err)
	}
	if !maps.Equal(before, contents(t, dir)) {
		t.Error("the folder changed")
	}
	return err
}

func TestOtherSettingsAreRefusedAndShown(t *testing.T) {
	err := refused(t, trained(t, 2), testSettings{0.2, "cuda"})
	wantError(t, err, ErrOtherSettings, "lr: was 0.1, now 0.2", `device: was "cpu", now "cuda"`)
}

func TestNamedKeysMayDifferAndAreStored(t *testing.T) {
	dir := trained(t, 2)
	wantError(t, refused(t, dir, testSettings{0.2, "cuda"}, "device", "l"), ErrOtherSettings, "lr")
	moved := testSettings{0.1, "cuda"}
	for range 2 {
		w, err := Start(dir, &moved, quiet, "device")
		must(t, err)
		var stored testSettings
		must(t, errors.Join(w.Begin(), w.Close(), w.Settings(&stored)))
		if stored != moved {
			t.Errorf("stored %v", stored)
		}
	}
}

func TestNestedAndOptionalSettings(t *testing.T) {
	type table struct{ Betas []float64 }
	type nested struct {
		Clip         *float64
		Opt, Running table
	}
	dir, zero := t.TempDir(), 0.0
	w, err := Start(dir, nested{Opt: table{[]float64{0.9, 0.95}}}, quiet)
	must(t, err)
	must(t, errors.Join(w.Begin(), w.Close()))
	err = refused(t, dir, nested{&zero, table{[]float64{0.9, 0.99}}, table{[]float64{1}}}, "Running")
	wantError(t, err, ErrOtherSettings, ":\n  Clip: was unset, now 0\n  Opt.Betas: was [0.9, 0.95], now [0.9, 0.99]\nrepeat")
}

func TestASettingNewerThanTheRunCountsAsZero(t *testing.T) {
	type later struct {
		testSettings
		Augment bool `toml:"augment"`
	}
	dir := trained(t, 2)
	wantError(t, refused(t, dir, later{usual, true}), ErrOtherSettings, "augment: was false, now true")
	w, err := Start(dir, later{usual, false}, quiet)
	must(t, err)
	must(t, errors.Join(w.Begin(), w.Close()))
	wantError(t, refused(t, dir, usual), nil, ConfigFile+":4", `no setting "augment"`)
}

func TestAnEditedConfig(t *testing.T) {
	dir := trained(t, 2)
	config := filepath.Join(dir, ConfigFile)
	edit(t, config, "\n", "\r\n")
	edit(t, config, "# Thalweg", "\uFEFF# Thalweg")
	edit(t, config, "0.1", "1e-1 # respelt")
	must(t, begin(t, dir).Close())

	edit(t, config, "0.1", "0.5")
	wantError(t, refused(t, dir, testSettings{0.5, "cpu"}), ErrOtherSettings, "lr: was 0.1, now 0.5", "undo the edit")
	edit(t, config, "0.5", "half")
	wantError(t, refused(t, dir, usual), nil, ConfigFile+":2")
}

func TestAStrangersFolderIsLeftAlone(t *testing.T) {
	for _, name := range []string{"thesis.tex", ConfigFile, ModelFile, ".git"} {
		dir := t.TempDir()
		appendTo(t, filepath.Join(dir, name), "lr = 0.1\ndevice = 'cpu'\n")
		wantError(t, refused(t, dir, usual), ErrNotRun, dir, name)
		_, err := Open(dir, quiet)
		wantError(t, err, ErrNotRun, dir)
		if _, err := Start(filepath.Join(dir, name), usual, quiet); !usage.Is(err) {
			t.Errorf("a file as the folder: %v", err)
		}
	}
}

func TestNothingChangesBeforeBegin(t *testing.T) {
	dir := trained(t, 2)
	w := begin(t, dir)
	must(t, errors.Join(w.Log(2), w.WriteSummary(Summary{}), w.Close()))
	before := contents(t, dir)
	w, err := Start(dir, testSettings{0.1, "cuda"}, quiet, "device")
	must(t, err)
	for _, err := range []error{w.Log(2), w.LogText(2, "a", "b"), w.Save(snapshot(3)), w.WriteSummary(Summary{}), w.WriteFile("x", nil)} {
		wantError(t, err, errNotBegun)
	}
	must(t, w.Close())
	wantError(t, w.Begin(), nil, "between Start and Close")
	if !maps.Equal(before, contents(t, dir)) {
		t.Error("the folder changed")
	}
}

func TestAStartThatNeverBeganDoesNotClaimTheFolder(t *testing.T) {
	dir := t.TempDir()
	w, err := Start(dir, testSettings{Rate: 7}, quiet)
	must(t, err)
	must(t, w.Close())
	if from := resume(t, dir, 1); from != 0 {
		t.Errorf("resumed from %d", from)
	}
}

func TestWriteFileKeepsToItsOwnFiles(t *testing.T) {
	dir := t.TempDir()
	w := begin(t, dir)
	must(t, errors.Join(w.WriteFile("report.html", []byte("a long page")), w.WriteFile("report.html", []byte("short"))))
	if got := contents(t, dir)["report.html"]; got != "short" {
		t.Errorf("read %q", got)
	}
	for _, name := range []string{"", "../x", ConfigFile, lockFile} {
		wantError(t, w.WriteFile(name, nil), nil, name)
	}
}

func TestOneProcessWritesAndItsKillFreesTheRun(t *testing.T) {
	const variable = "RUN_TEST_CHILD"
	if dir := os.Getenv(variable); dir != "" {
		w := begin(t, dir)
		must(t, errors.Join(advance(w, 0, 2), w.Log(2, Metric{"loss", -1}), w.journal.flush()))
		fmt.Println("training")
		_, err := io.Copy(io.Discard, os.Stdin)
		t.Fatal("not killed: ", err)
	}
	dir := t.TempDir()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"="+dir)
	_, err1 := child.StdinPipe()
	output, err2 := child.StdoutPipe()
	must(t, errors.Join(err1, err2, child.Start()))
	if line, err := bufio.NewReader(output).ReadString('\n'); strings.TrimSpace(line) != "training" {
		t.Fatal(line, err)
	}

	_, err := Start(dir, usual, quiet)
	wantError(t, err, ErrLocked, dir)
	reader, err := Open(dir, quiet)
	must(t, err)
	c, err := reader.Checkpoint()
	must(t, err)
	checkSnapshot(t, c)
	must(t, errors.Join(c.Close(), child.Process.Kill()))
	wantError(t, child.Wait(), nil)
	if from := resume(t, dir, 4); from != 2 {
		t.Errorf("resumed from %d", from)
	}
}

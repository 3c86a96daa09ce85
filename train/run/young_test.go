package run

import (
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// syncLog notes the name of all that is synced.
type syncLog struct {
	osDisk
	names *[]string
}

func (d syncLog) SyncDir(path string) error {
	*d.names = append(*d.names, filepath.Base(path))
	return nil
}

func (d syncLog) Append(path string) (file, error) {
	f, err := d.osDisk.Append(path)
	return loggedFile{f, func() error { return d.SyncDir(path) }}, err
}

type loggedFile struct {
	file
	note func() error
}

func (f loggedFile) Sync() error { return f.note() }

func TestAYoungRunSyncsNothingAndThenEverything(t *testing.T) {
	var names []string
	dir := t.TempDir()
	d := newYoungDisk(syncLog{names: &names}, dir, time.Now().Add(time.Hour))
	w, err := start(d, dir, usual, quiet, nil)
	must(t, err)
	defer w.Close()
	must(t, w.Begin())
	must(t, w.Save(Snapshot{Step: 1}))
	if len(names) > 0 {
		t.Fatalf("synced %v", names)
	}
	d.until = time.Time{}
	must(t, w.WriteSummary(Summary{Status: Finished}))
	synced := strings.Join(names, " ")
	for _, name := range []string{ConfigFile, MetricsFile, ModelFile, manifestFile, optimizerFile, CheckpointsDir, SummaryFile} {
		if !strings.Contains(synced, name) {
			t.Errorf("%s is missing from %s", name, synced)
		}
	}
	if strings.Contains(synced, lockFile) {
		t.Error("the lock's file was opened again")
	}
}

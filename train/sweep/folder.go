package sweep

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gofrs/flock"

	"thalweg/internal/usage"
	"thalweg/train/run"
)

// Format is the version of a sweep's folder. Every earlier version can be read.
const Format = 1

// The names in a sweep's folder.
const (
	// SpecFile is a copy of the spec for the user to edit. The sweep never reads it.
	SpecFile    = "spec.toml"
	ResultsFile = "results.csv"
	ReportFile  = "report.html"
	TrialsDir   = "trials"
	recordsDir  = "records"
	slurmDir    = "slurm"
	headerFile  = "sweep.json"
	lockFile    = ".lock"
)

// header is sweep.json.
type header struct {
	Format int    `json:"format"`
	Spec   string `json:"spec"`
	// Data holds the hash of each prepared data set.
	Data []string `json:"data"`
}

// folder is a sweep on disk, as far as it has been read.
type folder struct {
	*plan
	dir string // absolute
	// records holds, for each round, those of its runs that have ended.
	records []map[runKey]record
}

// IsFolder reports whether dir holds a sweep.
func IsFolder(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, headerFile))
	return err == nil
}

func newFolder(p *plan, dir string) (f *folder, err error) {
	f = &folder{plan: p}
	for range p.sizes {
		f.records = append(f.records, map[runKey]record{})
	}
	f.dir, err = filepath.Abs(dir)
	return f, err
}

func (f *folder) path(elem ...string) string { return filepath.Join(f.dir, filepath.Join(elem...)) }

func readHeader(dir string) (h header, spec Spec, err error) {
	path := filepath.Join(dir, headerFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return h, spec, usage.Errorf("%s is not a sweep's folder: %w", dir, err)
	}
	err = json.Unmarshal(text, &h)
	if h.Format > Format {
		return h, spec, usage.Errorf("%s has format %d, and this release reads up to format %d: %w, so upgrade to open it", dir, h.Format, Format, run.ErrNewerFormat)
	} else if err != nil || h.Format < 1 {
		return h, spec, usage.Errorf("%s is %w, or is not a sweep's", path, run.ErrDamaged)
	}
	if spec, err = ParseSpec([]byte(h.Spec)); err != nil {
		return h, spec, fmt.Errorf("%s: %w", path, err)
	}
	return h, spec, nil
}

// openFolder reads a sweep's spec, and none of its records.
func openFolder(dir string) (*folder, error) {
	_, spec, err := readHeader(dir)
	if err != nil {
		return nil, err
	}
	p, err := newPlan(spec)
	if err != nil {
		return nil, err
	}
	return newFolder(p, dir)
}

// admit accepts a vacant folder, or this sweep's own, and returns the hashes of the data that it has used.
func (f *folder) admit() (hashes []string, err error) {
	entries, err := os.ReadDir(f.dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, usage.Errorf("cannot use %s for a sweep: %w", f.dir, err)
	}
	if !IsFolder(f.dir) {
		if i := slices.IndexFunc(entries, func(e os.DirEntry) bool { return e.Name()[0] != '.' }); i >= 0 {
			return nil, usage.Errorf("%s holds %s, and is not a sweep's folder: give an --out that is new or empty", f.dir, entries[i].Name())
		}
		return nil, nil
	}
	h, stored, err := readHeader(f.dir)
	if err != nil {
		return nil, err
	}
	was, now := stored.essentials(), f.essentials()
	if names, _ := os.ReadDir(f.path(recordsDir)); len(names) == 0 {
		was["metric"] = now["metric"] // One that no run measures can still be mended.
	}
	var differences strings.Builder
	for _, key := range sortedKeys(merged(was, now)) {
		if was[key] != now[key] {
			fmt.Fprintf(&differences, "  %s: was %s, now %s\n", key, cmp.Or(was[key], "unset"), cmp.Or(now[key], "unset"))
		}
	}
	if differences.Len() > 0 {
		return nil, usage.Errorf("%s holds a sweep with %w:\n%srepeat its spec to continue it, or give another --out", f.dir, run.ErrOtherSettings, &differences)
	}
	return h.Data, nil
}

// essentials spells all that a sweep must repeat to be continued. The rest says
// where it runs, or where its data is, which is checked by its hash.
func (s Spec) essentials() map[string]string {
	s.Method, s.Metric, s.Seeds, s.Slurm = s.methodName(), s.metric(), s.seeds(), Slurm{}
	flat := map[string]string{}
	for key, value := range s.tree() {
		if t, ok := value.(table); ok {
			for name, v := range t {
				flat[key+"."+name] = spell(v)
			}
		} else {
			flat[key] = spell(value)
		}
	}
	for _, flag := range []string{"device", "threads", "save-every", "offline", "data", "val", "tokenizer"} {
		delete(flat, baseKey+"."+flag)
	}
	return flat
}

// lock keeps a second launch out of the folder. Workers need no lock of the sweep's.
func (f *folder) lock() (*flock.Flock, error) {
	if err := os.MkdirAll(f.dir, 0o777); err != nil {
		return nil, usage.Errorf("cannot make the sweep's folder: %w", err)
	}
	lock := flock.New(f.path(lockFile), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	switch locked, err := lock.TryLock(); {
	case errors.Is(err, errors.ErrUnsupported), errors.Is(err, syscall.ENOLCK): // as on some cluster file systems
	case err != nil:
		return nil, fmt.Errorf("locking %s: %w", f.dir, err)
	case !locked:
		return nil, usage.Errorf("another process is running the sweep in %s: stop it, or give another --out", f.dir)
	}
	return lock, nil
}

// begin stores the spec, under the lock.
func (f *folder) begin(hashes []string) error {
	earlier, err := f.admit()
	if err != nil {
		return err
	}
	if earlier != nil && !slices.Equal(earlier, hashes) {
		return usage.Errorf("the sweep in %s ran on other data, so new trials could not be compared with its own: give the same data, or another --out", f.dir)
	}
	text, err := json.MarshalIndent(header{Format, string(f.TOML()), hashes}, "", "  ")
	if err != nil {
		return err
	}
	if err := writeFile(f.path(headerFile), append(text, '\n'), true); err != nil {
		return err
	}
	if _, err := os.Stat(f.path(SpecFile)); err != nil {
		if err := writeFile(f.path(SpecFile), f.TOML(), false); err != nil {
			return err
		}
	}
	return os.MkdirAll(f.path(recordsDir), 0o777)
}

// writeFile replaces a file by a whole one. Unless it is durable, a loss of power may leave it empty.
func writeFile(path string, content []byte, durable bool) error {
	partial := filepath.Join(filepath.Dir(path), "."+rand.Text()+".partial")
	file, err := os.Create(partial)
	if err != nil {
		return err
	}
	if _, err = file.Write(content); err == nil && durable {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(partial, path)
	}
	if err != nil {
		_ = os.Remove(partial) // The error that matters is the one before.
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

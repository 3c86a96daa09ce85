package run

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"thalweg/internal/usage"
)

// Format is the version of the folder's layout and of its checkpoints. Every
// earlier version can be read.
const Format = 1

// The names in a run folder.
const (
	ConfigFile     = "config.toml"
	MetricsFile    = "metrics.jsonl"
	SummaryFile    = "summary.json"
	ModelFile      = "model.safetensors"
	CheckpointsDir = "checkpoints"
	lockFile       = ".lock"
)

// Errors that a caller may want to tell apart, with errors.Is.
var (
	ErrNotRun        = errors.New("not a run folder")
	ErrLocked        = errors.New("another process is writing this run")
	ErrOtherSettings = errors.New("other settings")
	ErrNoCheckpoint  = errors.New("no checkpoint")
	ErrDamaged       = errors.New("damaged")
	ErrNewerFormat   = errors.New("a newer release wrote it")
)

// The mark is a comment, so that config.toml holds nothing but settings. It
// tells a run from other folders that have a file of that name.
const markPrefix = "# Thalweg run, format "

var markPattern = regexp.MustCompile(markPrefix + `(\d{1,9})`)

// Folder reads a run. It takes no lock and changes nothing.
type Folder struct {
	dir string
	log *slog.Logger
}

// Open checks that dir is a run. Warnings, such as that a damaged checkpoint
// was passed over, go to log.
func Open(dir string, log *slog.Logger) (*Folder, error) {
	f := &Folder{dir, log}
	if _, err := f.config(); err != nil {
		return nil, err
	}
	return f, nil
}

// Dir returns the folder's path, as it was given.
func (f *Folder) Dir() string { return f.dir }

func (f *Folder) path(elem ...string) string { return filepath.Join(f.dir, filepath.Join(elem...)) }

// config returns the content of config.toml.
func (f *Folder) config() ([]byte, error) {
	text, err := os.ReadFile(f.path(ConfigFile))
	if errors.Is(err, os.ErrPermission) {
		return nil, err
	}
	if err != nil {
		return nil, usage.Errorf("%s is %w: %w", f.dir, ErrNotRun, err)
	}
	mark := markPattern.FindSubmatch(text)
	if mark == nil {
		return nil, usage.Errorf("%s is %w: its %s lacks the line \"%s%d\"", f.dir, ErrNotRun, ConfigFile, markPrefix, Format)
	}
	format, err := strconv.Atoi(string(mark[1]))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.path(ConfigFile), err)
	}
	return text, checkFormat(f.dir, format)
}

func checkFormat(path string, format int) error {
	if format > Format {
		return usage.Errorf("%s has format %d, and this release reads up to format %d: %w, so upgrade to open it",
			path, format, Format, ErrNewerFormat)
	}
	return nil
}

// numbered returns, in rising order, each n for which dir holds the name
// Sprintf(pattern, n).
func numbered(dir, pattern string) ([]int, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	var numbers []int
	for _, entry := range entries {
		n, err := strconv.Atoi(digits.FindString(entry.Name()))
		if err == nil && entry.Name() == fmt.Sprintf(pattern, n) {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers, nil
}

var digits = regexp.MustCompile(`\d+`)

// checkFileName accepts a visible name that cannot lead out of its folder.
func checkFileName(name string) error {
	if !filepath.IsLocal(name) || name[0] == '.' || strings.ContainsAny(name, `/\`) {
		return fmt.Errorf("%q is not a plain file name", name)
	}
	return nil
}

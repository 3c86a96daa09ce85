package run

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
)

// The names in checkpoints/, and in each checkpoint beside ModelFile and
// ConfigFile.
const (
	checkpointName = "step-%09d"
	manifestFile   = "manifest.json"
	optimizerFile  = "optimizer.safetensors"
	stateFile      = "state.json"
)

// requiredFiles are in every manifest.
var requiredFiles = []string{ModelFile, optimizerFile, stateFile, ConfigFile}

// manifest lists what a whole checkpoint holds.
type manifest struct {
	Format int               `json:"format"`
	Step   int               `json:"step"`
	Files  map[string]digest `json:"files"`
}

// readManifest reads the manifest of the checkpoint that should be of step.
func readManifest(dir string, step int) (m manifest, err error) {
	text, err := os.ReadFile(filepath.Join(dir, manifestFile))
	if err != nil {
		return m, missingIsDamage(manifestFile, err)
	}
	// A newer format may give the other fields other types, so it is judged first.
	err = json.Unmarshal(text, &m)
	if err := checkFormat(dir, m.Format); err != nil {
		return m, err
	}
	if err == nil {
		err = m.check(step)
	}
	if err != nil {
		return m, fmt.Errorf("%s is %w: %w", manifestFile, ErrDamaged, err)
	}
	return m, nil
}

func (m manifest) check(step int) error {
	if m.Format < 1 || m.Step != step {
		return fmt.Errorf("it claims format %d and step %d", m.Format, m.Step)
	}
	for _, name := range requiredFiles {
		if _, ok := m.Files[name]; !ok {
			return fmt.Errorf("it does not list %s", name)
		}
	}
	for name := range m.Files {
		if err := checkFileName(name); err != nil {
			return err
		}
	}
	return nil
}

// missingIsDamage tells a lost file from one that cannot be read just now,
// which is no reason to give up a checkpoint.
func missingIsDamage(name string, err error) error {
	if errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("it is %w: %s is missing", ErrDamaged, name)
	}
	return err
}

// digest sums what is written to it. CRC-32C has an instruction on both x86 and
// Arm, so it runs at the speed of memory.
type digest struct {
	Bytes  int64  `json:"bytes"`
	CRC32C uint32 `json:"crc32c"`
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (d *digest) Write(p []byte) (int, error) {
	d.Bytes += int64(len(p))
	d.CRC32C = crc32.Update(d.CRC32C, castagnoli, p)
	return len(p), nil
}

// verify checks that f has the content that d sums.
func (d digest) verify(f *os.File) error {
	name := filepath.Base(f.Name())
	stat, err := f.Stat()
	if err != nil {
		return err
	}
	if stat.Size() != d.Bytes {
		return fmt.Errorf("%s is %w: it has %d bytes, not %d", name, ErrDamaged, stat.Size(), d.Bytes)
	}
	var found digest
	buffer := make([]byte, min(d.Bytes+1, 256<<10))
	if _, err := io.CopyBuffer(&found, io.NewSectionReader(f, 0, d.Bytes), buffer); err != nil {
		return err
	}
	if found != d {
		return fmt.Errorf("%s is %w: its checksum is wrong", name, ErrDamaged)
	}
	return nil
}

func (d digest) verifyPath(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return d.verify(f)
}

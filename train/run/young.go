package run

import (
	"io/fs"
	"path/filepath"
	"sync"
	"time"
)

// youth is the age below which a new run syncs nothing. Its twenty syncs would
// take longer than doing it again, should the power fail just then.
const youth = time.Second

// youngDisk puts off the syncs of a new run. The first one that is due covers
// all that was written before.
type youngDisk struct {
	disk
	until   time.Time
	catchUp func() error
}

func newYoungDisk(d disk, dir string, until time.Time) *youngDisk {
	return &youngDisk{d, until, sync.OnceValue(func() error { return syncTree(d, dir) })}
}

func syncTree(d disk, dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return d.SyncDir(path)
		case entry.Name() == lockFile || !entry.Type().IsRegular(): // On NFS, closing the lock's file would release it.
			return nil
		}
		f, err := d.Append(path)
		if err != nil {
			return err
		}
		return syncAndClose(f)
	})
}

func (d *youngDisk) ifDue(sync func() error) error {
	if time.Now().Before(d.until) {
		return nil
	}
	if err := d.catchUp(); err != nil {
		return err
	}
	return sync()
}

func (d *youngDisk) SyncDir(path string) error {
	return d.ifDue(func() error { return d.disk.SyncDir(path) })
}

func (d *youngDisk) Append(path string) (file, error) {
	f, err := d.disk.Append(path)
	return youngFile{f, d}, err
}

type youngFile struct {
	file
	disk *youngDisk
}

func (f youngFile) Sync() error { return f.disk.ifDue(f.file.Sync) }

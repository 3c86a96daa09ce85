//go:build unix

package source

import (
	"io/fs"
	"time"

	"golang.org/x/sys/unix"
)

// changeTime returns the time of a file's last change. Unlike the modification
// time, it cannot be set back, as cp -p and rsync do.
func changeTime(path string, info fs.FileInfo) time.Time {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return info.ModTime()
	}
	return time.Unix(stat.Ctim.Unix())
}

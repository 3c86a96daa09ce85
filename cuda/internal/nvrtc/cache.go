package nvrtc

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

// CacheDir returns the folder for compiled kernels: kernels in $TRAIN_CACHE,
// or else in the user's cache folder. It is empty if there is neither.
func CacheDir() string {
	if root := os.Getenv("TRAIN_CACHE"); root != "" {
		return filepath.Join(root, "kernels")
	}
	root, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(root, "thalweg", "kernels")
}

// A cache is a folder that any number of processes share. An entry appears by
// one rename, and starts with the checksum of its image, since the driver
// trusts an image's own idea of its length.
type cache string

func cacheKey(version string, options []string, source string) string {
	return fmt.Sprintf("%x.v1", sha256.Sum256(fmt.Appendf(nil, "%q %q %s", version, options, source)))
}

func (c cache) read(key string) ([]byte, bool) {
	if c == "" {
		return nil, false
	}
	entry, err := os.ReadFile(filepath.Join(string(c), key))
	if err != nil || len(entry) < sha256.Size {
		return nil, false
	}
	image := entry[sha256.Size:]
	sum := sha256.Sum256(image)
	return image, bytes.Equal(sum[:], entry[:sha256.Size])
}

// write gives up in silence: a full or read-only cache costs only time.
func (c cache) write(key string, image []byte) {
	if c == "" || os.MkdirAll(string(c), 0o777) != nil {
		return
	}
	path, sum := filepath.Join(string(c), key), sha256.Sum256(image)
	draft := path + "." + rand.Text()
	if os.WriteFile(draft, append(sum[:], image...), 0o666) != nil || os.Rename(draft, path) != nil {
		_ = os.Remove(draft)
	}
}

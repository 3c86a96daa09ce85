package cache

import (
	"context"
	"crypto/sha1" //nolint:gosec // Git names its blobs by it.
	"errors"
	"fmt"
	"hash"
	"net/http"
	"os"

	"thalweg/internal/usage"
)

// maxBlob is the largest file that GitHub keeps in a repository.
const maxBlob = 100 << 20

// GitBlob returns a whole file that is pinned by its id in Git. Its size is not
// pinned, so its Length is 0, and the server is asked for it.
func GitBlob(url, id string) Part { return Part{Remote: Remote{URL: url}, blob: id} }

// blobHash returns a hash that gives a file's id in Git once its bytes are added.
func blobHash(file *os.File) (hash.Hash, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	h := sha1.New() //nolint:gosec // Git names its blobs by it.
	_, err = fmt.Fprintf(h, "blob %d\x00", info.Size())
	return h, err
}

// askSize sets the size of a blob, and leaves any other part as it is.
func (c *Cache) askSize(ctx context.Context, p *Part) error {
	if p.blob == "" {
		return nil
	} else if c.Offline {
		return usage.Errorf("%s is not in the cache %s, and --offline forbids a download", p.Name(), c.Dir)
	}
	address, err := c.address(p.Remote)
	if err != nil {
		return err
	}
	if p.Size, err = head(ctx, address.String()); err != nil {
		return fmt.Errorf("cannot download %s: %w", address.Redacted(), err)
	}
	p.Length = p.Size
	return nil
}

func head(ctx context.Context, address string) (size int64, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, answerTimeout, errSilent)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, address, http.NoBody)
	if err != nil {
		return 0, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, errors.Unwrap(err) // without the address, which the caller gives
	}
	defer response.Body.Close()
	switch size = response.ContentLength; {
	case response.StatusCode != http.StatusOK:
		return 0, errors.New(response.Status)
	case size < 1:
		return 0, errors.New("the server does not give the file's length")
	case size > maxBlob:
		return 0, fmt.Errorf("the server's file has %d bytes, which is too many for the pinned one", size)
	}
	return size, nil
}

package cache

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"thalweg/internal/usage"
)

// How long a server may stay silent: before its answer, which is how a machine
// without a network often looks, and in the middle of it.
var (
	answerTimeout = 8 * time.Second
	stallTimeout  = 30 * time.Second
)

var (
	errBusy   = errors.New("try again later")
	errSilent = errors.New("the server does not answer")
)

// request copies a part, but for the bytes that are done, to out.
func (c *Cache) request(ctx context.Context, p Part, done int64, out io.Writer) error {
	address, err := c.address(p.Remote)
	if err != nil {
		return err
	}
	if err := get(ctx, address.String(), p, done, out); err != nil {
		return fmt.Errorf("cannot download %s: %w", address.Redacted(), err)
	}
	return nil
}

func (c *Cache) address(r Remote) (*url.URL, error) {
	address, err := url.Parse(r.URL)
	if err != nil || c.Mirror == "" {
		return address, err
	}
	mirror, err := url.Parse(c.Mirror)
	if err != nil || mirror.Host == "" || (mirror.Scheme != "http" && mirror.Scheme != "https") {
		return nil, usage.Errorf("TRAIN_MIRROR is not an address such as https://mirror.example.org")
	}
	return mirror.JoinPath(address.Path), nil
}

func get(ctx context.Context, address string, p Part, done int64, out io.Writer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(answerTimeout, func() { cancel(errSilent) })
	defer watchdog.Stop()

	offset, length := p.Offset+done, p.Length-done
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil {
		return err
	}
	request.Header.Set("Range", fmt.Sprintf("bytes=%d-%d", offset, offset+length-1))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return errors.Unwrap(err) // without the address, which the caller gives
	}
	defer response.Body.Close()

	start, err := bodyOffset(response, p)
	if err != nil {
		return err
	}
	if start > offset {
		return fmt.Errorf("the server sent bytes from %d on instead of %d", start, offset)
	}
	body := watchedReader{response.Body, watchdog}
	if _, err = io.CopyN(io.Discard, body, offset-start); err == nil {
		_, err = io.CopyN(out, body, length)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the connection was cut; the next try will go on from there")
	}
	return err
}

// bodyOffset checks that a response is about the pinned file, and returns where
// in that file its body starts. Plain file servers ignore ranges.
func bodyOffset(response *http.Response, p Part) (int64, error) {
	start, size := int64(0), response.ContentLength
	switch code := response.StatusCode; {
	case code == http.StatusPartialContent:
		header := response.Header.Get("Content-Range")
		if _, err := fmt.Sscanf(header, "bytes %d-%d/%d", &start, new(int64), &size); err != nil {
			return 0, fmt.Errorf("the server sent the range %q, which does not give the file's length", header)
		}
	case code == http.StatusTooManyRequests || code >= http.StatusInternalServerError:
		return 0, fmt.Errorf("%s; %w", response.Status, errBusy)
	case code != http.StatusOK:
		return 0, errors.New(response.Status)
	}
	switch {
	case size < 0 && p.Length < p.Size:
		return 0, errors.New("the server does not give the file's length, so a part of it cannot be checked")
	case size >= 0 && size != p.Size:
		return 0, fmt.Errorf("the server's file has %d bytes, but the pinned revision has %d", size, p.Size)
	}
	// Hugging Face states a large file's SHA-256 as it redirects to its storage.
	for hop := response; hop != nil; hop = hop.Request.Response {
		if sum := strings.Trim(hop.Header.Get("X-Linked-Etag"), `"`); len(sum) == len(p.SHA256) && sum != p.SHA256 {
			return 0, fmt.Errorf("the server's file has the checksum %s, but the pinned revision has %s", sum, p.SHA256)
		}
	}
	return start, nil
}

type watchedReader struct {
	io.Reader
	watchdog *time.Timer
}

func (w watchedReader) Read(p []byte) (int, error) {
	w.watchdog.Reset(stallTimeout)
	return w.Reader.Read(p)
}

package tfevents

import (
	"bytes"
	"testing"
)

func FuzzLengthBefore(f *testing.F) {
	f.Add([]byte("\xff\xff\xff\xff\xff\xff\xff\x7f\x00\x00\x00\x00"), []byte("\x10\x05"), 9)
	f.Fuzz(func(t *testing.T, tail, event []byte, step int) {
		// One record has valid checksums, so that its event is parsed.
		content := append(frame(append(make([]byte, headerBytes), event...), 0), tail...)
		if length, err := LengthBefore(bytes.NewReader(content), step); err != nil || length < 0 || length > int64(len(content)) {
			t.Fatalf("got %d of %d bytes, and %v", length, len(content), err)
		}
	})
}

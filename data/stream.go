package data

import (
	"encoding/binary"
	"fmt"
	"os"

	"github.com/edsrzf/mmap-go"

	"thalweg/data/internal/cache"
	"thalweg/data/tokenizer"
	"thalweg/internal/usage"
)

// A Stream is one end token, then each document followed by an end token.
type Stream struct {
	info      streamInfo
	tokenizer *tokenizer.Tokenizer
	width     int64     // bytes a token
	mapped    mmap.MMap // little-endian ids
}

type streamInfo struct {
	Tokens    int64  `json:"tokens"`
	Documents int64  `json:"documents"`
	Bytes     int64  `json:"bytes"`
	SHA256    string `json:"sha256"`
}

func tokenWidth(t *tokenizer.Tokenizer) int64 {
	if t.Size() <= 1<<16 {
		return 2
	}
	return 4
}

func openStream(path string, info streamInfo, t *tokenizer.Tokenizer) (*Stream, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	s := &Stream{info: info, tokenizer: t, width: tokenWidth(t)}
	if stat, err := file.Stat(); err != nil || stat.Size() != info.Tokens*s.width {
		return nil, fmt.Errorf("%s is %w", path, cache.ErrDamaged)
	}
	if s.mapped, err = mmap.Map(file, mmap.RDONLY, 0); err != nil {
		return nil, fmt.Errorf("cannot map %s into memory: %w", path, err)
	}
	return s, nil
}

// Len returns the number of tokens, end tokens included.
func (s *Stream) Len() int64 { return s.info.Tokens }

// Documents returns the number of documents.
func (s *Stream) Documents() int64 { return s.info.Documents }

// Bytes returns the UTF-8 bytes of all documents: the divisor of bits per byte.
func (s *Stream) Bytes() int64 { return s.info.Bytes }

// Read fills ids with the tokens from start on, all of which must exist.
func (s *Stream) Read(ids []int32, start int64) {
	stored := s.mapped[start*s.width : (start+int64(len(ids)))*s.width]
	for i := range ids {
		if s.width == 2 {
			ids[i] = int32(binary.LittleEndian.Uint16(stored[2*i:]))
		} else {
			ids[i] = int32(binary.LittleEndian.Uint32(stored[4*i:]))
		}
	}
}

// Close unmaps the stream. Its batches and windows must not be read afterwards.
func (s *Stream) Close() error {
	if s.mapped == nil {
		return nil
	}
	return s.mapped.Unmap()
}

func (s *Stream) holdsWindow(context int) error {
	if s.Len() <= int64(context) {
		return usage.Errorf("the training text has %d tokens, but one window of context %d needs %d; give more text or a smaller --context",
			s.Len(), context, context+1)
	}
	return nil
}

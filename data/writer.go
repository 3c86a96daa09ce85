package data

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash"
	"os"
	"runtime"
	"sync"

	"thalweg/data/internal/text"
	"thalweg/data/tokenizer"
)

const (
	jobSize = 256 << 10 // bytes of text
	maxJobs = 16        // more would wait for the one goroutine that reads
)

// A streamWriter encodes documents into a token file. It fills a ring of jobs
// that run in parallel, and writes their results in order.
type streamWriter struct {
	tokenizer *tokenizer.Tokenizer
	file      *os.File
	hash      hash.Hash
	info      *streamInfo
	jobs      []encodeJob
	current   int
}

type encodeJob struct {
	running sync.WaitGroup
	encoder *tokenizer.Encoder
	text    []byte
	pieces  []pieceEnd
	ids     []int32
	out     []byte
}

type pieceEnd struct {
	end  int
	last bool
}

// writeStream encodes the documents of a source into a file, and describes it in info.
func writeStream(path string, t *tokenizer.Tokenizer, info *streamInfo, source text.Source) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	w := &streamWriter{tokenizer: t, file: file, hash: sha256.New(), info: info}
	w.jobs = make([]encodeJob, min(2*runtime.GOMAXPROCS(0), maxJobs))
	w.jobs[0].pieces = []pieceEnd{{0, true}} // the end token that opens the stream

	err = source(w.add)
	for range w.jobs {
		err = cmp.Or(err, w.advance())
	}
	info.SHA256 = hex.EncodeToString(w.hash.Sum(nil))
	return cmp.Or(err, file.Close())
}

// add is a text.Sink.
func (w *streamWriter) add(piece []byte, last bool) error {
	w.info.Bytes += int64(len(piece))
	if last {
		w.info.Documents++
	}
	job := &w.jobs[w.current]
	job.text = append(job.text, piece...)
	job.pieces = append(job.pieces, pieceEnd{len(job.text), last})
	if len(job.text) < jobSize {
		return nil
	}
	return w.advance()
}

// advance starts the current job, and frees the oldest to take its place.
func (w *streamWriter) advance() error {
	if job := &w.jobs[w.current]; len(job.pieces) > 0 {
		job.running.Go(func() { job.run(w.tokenizer) })
	}
	w.current = (w.current + 1) % len(w.jobs)

	oldest := &w.jobs[w.current]
	oldest.running.Wait()
	w.info.Tokens += int64(len(oldest.ids))
	w.hash.Write(oldest.out)
	_, err := w.file.Write(oldest.out)
	oldest.text, oldest.pieces, oldest.ids, oldest.out = oldest.text[:0], oldest.pieces[:0], oldest.ids[:0], oldest.out[:0]
	return err
}

func (j *encodeJob) run(t *tokenizer.Tokenizer) {
	if j.encoder == nil {
		j.encoder = t.NewEncoder()
	}
	ids, out, start := j.ids, j.out, 0
	for _, piece := range j.pieces {
		ids = j.encoder.Append(ids, j.text[start:piece.end])
		if start = piece.end; piece.last {
			ids = append(ids, t.End())
		}
	}
	narrow := tokenWidth(t) == 2
	for _, id := range ids {
		if narrow {
			out = binary.LittleEndian.AppendUint16(out, uint16(id))
		} else {
			out = binary.LittleEndian.AppendUint32(out, uint32(id))
		}
	}
	j.ids, j.out = ids, out
}

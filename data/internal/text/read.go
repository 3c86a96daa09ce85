package text

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode"

	"thalweg/data/tokenizer"
)

const (
	pieceSize = 256 << 10 // a longer document is cut at the next white space
	maxPiece  = 16 << 20
	maxLine   = 256 << 20 // of JSON Lines
	peekSize  = 16 << 10
)

var longWord = fmt.Sprintf("a word or a blank stretch is longer than %d MiB; break it into lines", maxPiece>>20)

var endOfText = []byte(tokenizer.EndOfText)

// A Reader reads files one after another. The zero value is ready for use.
type Reader struct {
	buffer []byte
	head   bufio.Reader
}

// A ReadError is a failure of the underlying reader.
type ReadError struct{ error }

// Read sends the documents of one file to sink. They end at [tokenizer.EndOfText],
// and with the file. The file is JSON Lines if its extension or its first line
// says so. Errors that are not the sink's are a [*SyntaxError] or a [ReadError].
func (r *Reader) Read(in io.Reader, ext string, sink Sink) error {
	if r.buffer == nil {
		r.buffer = make([]byte, 4*pieceSize)
		r.head = *bufio.NewReaderSize(nil, peekSize)
	}
	r.head.Reset(Decode(in))
	head, _ := r.head.Peek(peekSize) // the decoder repeats its error
	first, _, _ := bytes.Cut(bytes.TrimSpace(head), []byte("\n"))

	scanner := bufio.NewScanner(fullReader{&r.head})
	if slices.Contains([]string{".jsonl", ".ndjson", ".json"}, ext) || isRecord(first) {
		scanner.Buffer(r.buffer, maxLine)
		return readLines(scanner, trimming(sink))
	}
	scanner.Buffer(r.buffer, maxPiece)
	return readPlain(scanner, trimming(sink))
}

func readPlain(scanner *bufio.Scanner, sink Sink) error {
	var last bool
	scanner.Split(func(data []byte, atEOF bool) (advance int, piece []byte, err error) {
		piece, advance, last = nextPiece(data, atEOF)
		return advance, piece, nil
	})
	line := int64(1)
	for scanner.Scan() && scanner.Err() == nil {
		line += int64(bytes.Count(scanner.Bytes(), []byte("\n")))
		if err := sink(scanner.Bytes(), last); err != nil {
			return err
		}
	}
	return scanError(scanner, line, longWord)
}

func scanError(scanner *bufio.Scanner, line int64, tooLong string) error {
	switch err := scanner.Err(); {
	case err == nil || errors.As(err, new(*SyntaxError)):
		return err
	case errors.Is(err, bufio.ErrTooLong):
		return &SyntaxError{line, tooLong}
	default:
		return ReadError{err}
	}
}

// nextPiece returns the piece that data starts with, and the bytes it takes up.
// It takes none if it needs more data. The cuts do not depend on how much it has.
func nextPiece(data []byte, atEOF bool) (piece []byte, advance int, last bool) {
	end := bytes.Index(data[:min(len(data), pieceSize)], endOfText)
	if end < 0 {
		cut := wordGap(data, pieceSize)
		if end = bytes.Index(data[:cut], endOfText); end < 0 {
			if len(data) == 0 || (cut == len(data) && !atEOF) {
				return nil, 0, false
			}
			return data[:cut], cut, cut == len(data)
		}
	}
	return data[:end], end + len(endOfText), true
}

// wordGap returns the first place after data[from] where white space follows
// anything else, or len(data).
func wordGap(data []byte, from int) int {
	if from >= len(data) {
		return len(data)
	}
	rest := bytes.TrimLeftFunc(data[runeStart(data, from):], unicode.IsSpace)
	gap := bytes.IndexFunc(rest, unicode.IsSpace)
	if gap < 0 {
		return len(data)
	}
	return len(data) - len(rest) + gap
}

func readLines(scanner *bufio.Scanner, sink Sink) error {
	line := int64(1)
	for ; scanner.Scan() && scanner.Err() == nil; line++ {
		record := bytes.TrimSpace(bytes.TrimPrefix(scanner.Bytes(), []byte("\uFEFF")))
		if len(record) == 0 {
			continue
		}
		document, err := textField(record)
		if err != nil {
			return &SyntaxError{line, err.Error()}
		}
		for len(document) > 0 {
			piece, advance, last := nextPiece(document, true)
			if len(piece) > maxPiece {
				return &SyntaxError{line, longWord}
			}
			if err := sink(piece, last); err != nil {
				return err
			}
			document = document[advance:]
		}
	}
	return scanError(scanner, line, fmt.Sprintf("the line is longer than %d MiB; save such a document as plain text", maxLine>>20))
}

func isRecord(line []byte) bool {
	_, err := textField(line)
	return err == nil
}

func textField(line []byte) ([]byte, error) {
	const form = `JSON Lines has one object a line, such as {"text": "Once upon a time"}`
	var record struct {
		Text *string `json:"text"`
	}
	if bytes.HasPrefix(line, []byte("[")) {
		return nil, fmt.Errorf("the line starts a JSON array, but %s; jq -c '.[]' converts it", form)
	}
	var mismatch *json.UnmarshalTypeError
	switch err := json.Unmarshal(line, &record); {
	case errors.As(err, &mismatch) && mismatch.Field != "":
		return nil, fmt.Errorf(`the field "text" holds a JSON %s instead of a string`, mismatch.Value)
	case mismatch != nil:
		return nil, fmt.Errorf("the line is a JSON %s; %s", mismatch.Value, form)
	case err != nil:
		return nil, fmt.Errorf("%w; %s", err, form)
	case record.Text == nil:
		return nil, fmt.Errorf(`the field "text" is missing or null in %.60q; %s`, line, form)
	}
	return []byte(*record.Text), nil
}

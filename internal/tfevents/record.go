package tfevents

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

// A record is a 64-bit length, its checksum, an event, and the event's checksum.
const (
	lengthBytes   = 8
	checksumBytes = 4
	headerBytes   = lengthBytes + checksumBytes
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func maskedCRC(b []byte) uint32 {
	crc := crc32.Checksum(b, castagnoli)
	return (crc>>15 | crc<<17) + 0xa282ead8
}

// frame completes the record that starts at b[start], whose header is blank.
func frame(b []byte, start int) []byte {
	header, event := b[start:start+headerBytes], b[start+headerBytes:]
	binary.LittleEndian.PutUint64(header, uint64(len(event)))
	binary.LittleEndian.PutUint32(header[lengthBytes:], maskedCRC(header[:lengthBytes]))
	return binary.LittleEndian.AppendUint32(b, maskedCRC(event))
}

// LengthBefore returns how many leading bytes of an event file are whole
// records of steps before step. Cutting the file there drops the later steps
// and any half-written record.
func LengthBefore(r io.Reader, step int) (int64, error) {
	source := bufio.NewReader(r)
	var record bytes.Buffer
	for length := int64(0); ; length += int64(record.Len()) {
		record.Reset()
		event, err := readRecord(source, &record)
		if errors.Is(err, io.EOF) || err == nil && stepOf(event) >= int64(step) {
			return length, nil
		}
		if err != nil {
			return 0, err
		}
	}
}

// readRecord reads one record into buffer and returns its event. A torn record
// counts as the end of the file.
func readRecord(source io.Reader, buffer *bytes.Buffer) ([]byte, error) {
	if _, err := io.CopyN(buffer, source, headerBytes); err != nil {
		return nil, err
	}
	size := binary.LittleEndian.Uint64(buffer.Bytes())
	if !checks(buffer.Bytes()) || size > math.MaxInt32 {
		return nil, io.EOF
	}
	if _, err := io.CopyN(buffer, source, int64(size)+checksumBytes); err != nil {
		return nil, err
	}
	body := buffer.Bytes()[headerBytes:]
	if !checks(body) {
		return nil, io.EOF
	}
	return body[:size], nil
}

// checks reports whether b ends in the checksum of the rest of it.
func checks(b []byte) bool {
	n := len(b) - checksumBytes
	return maskedCRC(b[:n]) == binary.LittleEndian.Uint32(b[n:])
}

func stepOf(event []byte) int64 {
	for {
		field, kind, n := protowire.ConsumeField(event)
		if n < 0 {
			return 0
		}
		if field == eventStep && kind == protowire.VarintType {
			step, _ := protowire.ConsumeVarint(event[protowire.SizeTag(field):])
			return int64(step)
		}
		event = event[n:]
	}
}

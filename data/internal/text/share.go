package text

import (
	"bytes"
	"cmp"
	"hash/crc64"
	"math"
	"slices"

	"thalweg/data/internal/order"
)

// The size of the share: a twentieth of the text, up to a limit.
const (
	shareDivisor = 20
	maxShare     = 2 << 20
)

// A Share is a seeded part of a text that is held out for validation.
//
// The text is seen as units: documents, or parts of those that are too long for
// the share. Each unit draws a lot by hashing its text, so that copies of a
// document fall on one side, and the lowest lots are held out.
type Share struct {
	seed     uint64
	maxWhole int // longer documents are divided into parts
	partSize int
	limit    lot // the highest that is held out

	// Leaky says that copies of one text are on both sides, because they make
	// up most of the whole.
	Leaky bool
}

type lot struct {
	hash  uint64
	index int64 // of the unit, from 1; it tells copies apart
	size  int64
}

func (a lot) compare(b lot) int {
	return cmp.Or(cmp.Compare(a.hash, b.hash), cmp.Compare(a.index, b.index))
}

var crcTable = crc64.MakeTable(crc64.ECMA)

// A cursor is a place in one reading of the text.
type cursor struct {
	units  int64 // so far
	inside bool  // a document
}

// units calls visit with the end, in piece, and the lot of each of its units.
func (s *Share) units(at *cursor, piece []byte, last bool, visit func(end int, l lot)) {
	limit := s.partSize
	if last && !at.inside && len(piece) <= s.maxWhole {
		limit = len(piece)
	}
	at.inside = !last
	for start := 0; start < len(piece); {
		unit := firstUnit(piece[start:], limit)
		start += len(unit)
		at.units++
		visit(start, lot{order.Mix(s.seed, crc64.Checksum(unit, crcTable)), at.units, int64(len(unit))})
	}
}

// firstUnit cuts at a line's end if it can, else between words, else between characters.
func firstUnit(piece []byte, limit int) []byte {
	if len(piece) <= limit {
		return piece
	}
	for _, gap := range []byte{'\n', ' '} {
		if i := bytes.LastIndexByte(piece[:limit], gap); i > limit/2 {
			return piece[:i]
		}
	}
	return piece[:runeStart(piece, limit)]
}

// ChooseShare reads the source once, or twice if it is small. Both sides get
// some text unless there are only a few bytes in all. A fraction of 0 is the usual one.
func ChooseShare(source Source, seed uint64, fraction float64) (*Share, error) {
	s := &Share{seed: order.Mix(seed, 0), maxWhole: pieceSize, partSize: 16 << 10}
	lots, total, largest, err := s.draw(source)
	target := min(total/shareDivisor, maxShare)
	if fraction > 0 {
		target = min(int64(fraction*float64(total)), maxShare)
	}
	if err == nil && largest > 3*target {
		s.maxWhole, s.partSize = int(3*target), int(max(target/4, 16))
		lots, _, _, err = s.draw(source)
	}
	if err != nil || len(lots) < 2 {
		return s, err
	}

	n, held := lowest(lots[:len(lots)-1], max(target, 1))
	s.limit = lots[n-1]
	for ; n < len(lots) && lots[n].hash == s.limit.hash; n++ {
		held += lots[n].size
	}
	if s.Leaky = n == len(lots) || held > total/2; !s.Leaky {
		s.limit.index = math.MaxInt64
	}
	return s, nil
}

// draw returns the lowest lots in order, enough for twice the largest share.
func (s *Share) draw(source Source) (lots []lot, total, largest int64, err error) {
	var at cursor
	var kept int64
	bound := uint64(math.MaxUint64)
	prune := func() {
		slices.SortFunc(lots, lot.compare)
		var n int
		if n, kept = lowest(lots, 2*maxShare); n < len(lots) {
			lots, bound = lots[:n], lots[n-1].hash
		}
	}
	err = source(func(piece []byte, last bool) error {
		s.units(&at, piece, last, func(_ int, l lot) {
			total, largest = total+l.size, max(largest, l.size)
			if l.hash <= bound {
				lots, kept = append(lots, l), kept+l.size
			}
			if kept > 3*maxShare {
				prune()
			}
		})
		return nil
	})
	prune()
	return lots, total, largest, err
}

// lowest returns how many of the lots it takes to reach a size, and their size.
func lowest(lots []lot, size int64) (n int, reached int64) {
	for ; n < len(lots) && reached < size; n++ {
		reached += lots[n].size
	}
	return n, reached
}

// Divide returns a sink that takes the text that the share was chosen from, and
// sends each unit to its side. A document that changes sides ends there.
func (s *Share) Divide(train, validation Sink) Sink {
	sides := map[bool]Sink{false: trimming(train), true: trimming(validation)}
	var at cursor
	var held bool
	return func(piece []byte, last bool) (err error) {
		start, previous := 0, 0
		s.units(&at, piece, last, func(end int, l lot) {
			if next := l.compare(s.limit) <= 0; next != held {
				err = cmp.Or(err, sides[held](piece[start:previous], true))
				start, held = previous, next
			}
			previous = end
		})
		return cmp.Or(err, sides[held](piece[start:], last))
	}
}

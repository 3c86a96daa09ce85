package text

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode"
	"unicode/utf8"

	xunicode "golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"thalweg/data/tokenizer"
)

const end = tokenizer.EndOfText

// collect returns a sink that joins pieces, and holds them to the contract of a Sink.
func collect(documents *[]string) Sink {
	var current []byte
	return func(piece []byte, last bool) error {
		before, _ := utf8.DecodeLastRune(current)
		after, _ := utf8.DecodeRune(piece)
		if len(current) > 0 && len(piece) > 0 && (unicode.IsSpace(before) || !unicode.IsSpace(after)) {
			return fmt.Errorf("a cut between %q and %q", before, after)
		}
		if current = append(current, piece...); last {
			*documents, current = append(*documents, string(current)), nil
		}
		return nil
	}
}

var reader Reader

func read(in io.Reader, ext string) (documents []string, err error) {
	err = reader.Read(in, ext, collect(&documents))
	return documents, err
}

func TestEveryWayOfSavingGivesTheSameDocuments(t *testing.T) {
	fragment := rapid.SampledFrom([]string{"a", "word", " ", "\n", "\n\n", "\t", "\u00a0", "“", "é", "🙂", "<|", "|>", end, "\\", `"`})
	rapid.Check(t, func(t *rapid.T) {
		plain := strings.Join(rapid.SliceOf(fragment).Draw(t, "text"), "")
		var want []string
		var lines string
		for document := range strings.SplitSeq(plain, end) {
			encoded, _ := json.Marshal(map[string]any{"id": 1, "text": document})
			lines += string(encoded) + "\n\n"
			if document = strings.TrimSpace(document); document != "" {
				want = append(want, document)
			}
		}
		inOneRecord, _ := json.Marshal(map[string]string{"text": plain})
		for _, saved := range []string{plain, lines, string(inOneRecord)} {
			saved = strings.ReplaceAll(saved, "\n", rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "line end"))
			utf16, _ := xunicode.UTF16(xunicode.LittleEndian, xunicode.UseBOM).NewEncoder().String(saved)
			for _, form := range []string{saved, "\ufeff" + saved, utf16} {
				if got, err := read(iotest.OneByteReader(strings.NewReader(form)), ".txt"); err != nil || !slices.Equal(got, want) {
					t.Fatalf("%q gives %q and %v, want %q", form, got, err, want)
				}
			}
		}
	})
}

func TestLongDocumentsComeInBoundedPieces(t *testing.T) {
	for shift := range len(end) + 8 { // the marker crosses the place of a cut
		first := strings.Repeat("é \u3000\nb", pieceSize/8-2) + strings.Repeat("c", shift)
		second := strings.Repeat("word \u3000", pieceSize*(1+shift%2*4)/8) + "end"
		saved := strings.ReplaceAll(first+end+second+strings.Repeat("\n", pieceSize/4), "\n", "\r\n")
		var got []string
		sink := collect(&got)
		err := reader.Read(strings.NewReader(saved), "", func(piece []byte, last bool) error {
			if len(piece) > pieceSize+32 {
				t.Errorf("a piece of %d bytes", len(piece))
			}
			return sink(piece, last)
		})
		if err != nil || !slices.Equal(got, []string{first, second}) {
			t.Fatalf("shift %d: %d documents, %v", shift, len(got), err)
		}
	}
}

func TestBadInputNamesItsLine(t *testing.T) {
	for _, c := range []struct{ ext, text, want string }{
		{".txt", "one\r\ntwo\r\ncaf\xe9 au lait", "3: the byte 0xE9 is not UTF-8"},
		{".txt", strings.Repeat("line\n", 300_000) + "\xf0\x9f", "300001: the byte 0xF0"},
		{".bin", "a\x00b\x00", "1: a zero byte"},
		{".txt", "one\n" + end + strings.Repeat("x", maxPiece+1), "2: a word or a blank stretch is longer than 16 MiB"},
		{".jsonl", "{\"text\": \"a\"}\n\n{\"text\": \"b", "3: unexpected end of JSON"},
		{".jsonl", `{"story": "a"}`, `1: the field "text" is missing`},
		{".jsonl", `{"text": null}`, `1: the field "text" is missing or null`},
		{".jsonl", `{"text": 7}`, `1: the field "text" holds a JSON number`},
		{".json", `[{"text": "a"}]`, "1: the line starts a JSON array"},
	} {
		_, err := read(strings.NewReader(c.text), c.ext)
		if !errors.As(err, new(*SyntaxError)) || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
	cut := io.MultiReader(strings.NewReader("the start"), iotest.ErrReader(io.ErrUnexpectedEOF))
	if got, err := read(cut, ""); got != nil || !errors.As(err, new(ReadError)) {
		t.Errorf("a failing reader gives %q and %v", got, err)
	}
}

func divide(t interface{ Fatal(...any) }, text string, seed uint64) (train, validation []string, share *Share) {
	source := func(sink Sink) error { return reader.Read(strings.NewReader(text), "", sink) }
	share, err := ChooseShare(source, seed, 0)
	if err == nil {
		err = source(share.Divide(collect(&train), collect(&validation)))
	}
	if err != nil {
		t.Fatal(err)
	}
	return train, validation, share
}

func numbered(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestShareDividesWithoutLossOrOverlap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		gaps := rapid.SliceOfN(rapid.SampledFrom([]string{" ", " ", " ", "\n", "", end}), 6, 400).Draw(t, "gaps")
		var text string
		var want []rune
		for i, gap := range gaps {
			want = append(want, 0x4E00+rune(2*i), 0x4E01+rune(2*i)) // no character twice
			text += string(want[2*i:]) + gap
		}
		train, validation, _ := divide(t, text, rapid.Uint64().Draw(t, "seed"))
		got := []rune(strings.Join(strings.Fields(strings.Join(append(train, validation...), "")), ""))
		slices.Sort(got)
		if len(train) == 0 || len(validation) == 0 || !slices.Equal(got, want) {
			t.Fatalf("training %q, validation %q", train, validation)
		}
	})
}

func TestShareIsATwentiethUpToALimit(t *testing.T) {
	for name, text := range map[string]string{
		"documents":    numbered(2000, "Story number %d."+end),
		"one document": numbered(100_000, "Line number %d.\n"),
		"large":        numbered(50_000, "%d"+strings.Repeat(" and so on", 100)+end),
	} {
		_, validation, _ := divide(t, text, 0)
		got := float64(len(strings.Join(validation, "")))
		want := float64(min(len(strings.ReplaceAll(text, end, ""))/shareDivisor, maxShare))
		if got < 0.99*want || got > 1.26*want {
			t.Errorf("%s: %v bytes held out, want about %v", name, got, want)
		}
	}
}

func TestShareFollowsItsSeedAndKeepsCopiesTogether(t *testing.T) {
	if train, validation, _ := divide(t, numbered(10, "This is the whole of story number %d."+end), 0); len(train) != 9 || len(validation) != 1 {
		t.Errorf("ten documents give %q and %q", train, validation)
	}
	text := strings.Repeat(numbered(200, "Story number %d."+end), 3)
	train, validation, share := divide(t, text, 1)
	for _, document := range validation {
		if share.Leaky || slices.Contains(train, document) || !strings.HasSuffix(document, ".") {
			t.Fatalf("%q is cut, or on both sides", document)
		}
	}
	_, again, _ := divide(t, text, 1)
	_, other, _ := divide(t, text, 2)
	if !slices.Equal(validation, again) || slices.Equal(validation, other) {
		t.Error("the share must follow from the seed")
	}
	if train, validation, share = divide(t, strings.Repeat("Again."+end, 100), 0); len(train) != 95 || len(validation) != 5 || !share.Leaky {
		t.Errorf("one repeated document gives %d and %d, leaky %v", len(train), len(validation), share.Leaky)
	}
}

func FuzzRead(f *testing.F) {
	f.Add("\ufeffOne\r\n"+end+" two 🙂\r", false)
	f.Add(`{"text": "a\u00e9"}`+"\n\n"+`{"text": "b"}`, true)
	f.Add("\xff\xfea\x00\n\x00", false)
	f.Fuzz(func(t *testing.T, saved string, isJSON bool) {
		ext := map[bool]string{true: ".jsonl"}[isJSON]
		documents, err := read(strings.NewReader(saved), ext)
		if err != nil {
			if !errors.As(err, new(*SyntaxError)) {
				t.Fatal(err)
			}
			return
		}
		for _, d := range documents {
			if d == "" || d != strings.TrimSpace(d) || !utf8.ValidString(d) || strings.Contains(d, end) {
				t.Fatalf("%q", d)
			}
		}
		if slow, err := read(iotest.OneByteReader(strings.NewReader(saved)), ext); err != nil || !slices.Equal(slow, documents) {
			t.Fatalf("byte by byte: %q, %v", slow, err)
		}
	})
}

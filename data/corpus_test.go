package data

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"thalweg/data/tokenizer"
	"thalweg/internal/testenv"
)

func TestOneFileGivesTwoDisjointSplits(t *testing.T) {
	testenv.Isolate(t)
	all := tales("fox", 200)
	c := mustOpen(t, small(writeFile(t, "valid.txt", saved(all)))) // names count only in a folder
	train, val := documents(c.Train), documents(c.Val)
	if got := slices.Concat(train, val); len(val) < 10 || len(val) > 11 || !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(all))) {
		t.Errorf("%d and %d documents of %d", len(train), len(val), len(all))
	}
	for _, want := range []string{"valid.txt", fmt.Sprintf("%d tokens, %d documents", c.Val.Len(), len(val)), c.Train.String()} {
		if !strings.Contains(c.Describe(), want) {
			t.Errorf("no %q in:\n%s", want, c.Describe())
		}
	}
}

func TestTokenizerNeverLearnsFromValidationText(t *testing.T) {
	testenv.Isolate(t)
	var all []string
	for i := range 100 {
		all = append(all, strings.Repeat(fmt.Sprintf("%c%c ", 'a'+i/10, 'A'+i%10), 5)) // a word of its own
	}
	for _, dir := range []files{{"all.txt": saved(all)}, {"a.txt": saved(all[:90]), "valid.txt": saved(all[90:])}} {
		o := small(dir.write(t))
		o.Vocab = 2000
		c := mustOpen(t, o)
		for s, learned := range map[*Stream]bool{c.Train: true, c.Val: false} {
			for _, document := range documents(s) {
				if word := document[2:5]; (len(c.Tokenizer.Encode(word)) == 1) != learned {
					t.Errorf("%q: learned must be %v", word, learned)
				}
			}
		}
	}
}

func TestFilesGoWhereTheirNamesSay(t *testing.T) {
	testenv.Isolate(t)
	a, b, val, test, extra := tales("ant", 9), tales("bee", 9), tales("vole", 3), tales("toad", 3), tales("elk", 3)
	dir := files{
		"a.txt": saved(a), "more/b.txt.gz": gzipped(saved(b)), "val/v.txt": saved(val), "test.txt": saved(test),
		"README.md": "About", ".hidden/x": "\x00",
	}.write(t)
	expect := func(valPath string, train, validation []string) *Corpus {
		t.Helper()
		o := small(dir)
		o.Val = valPath
		c := mustOpen(t, o)
		if !slices.Equal(documents(c.Train), train) || !slices.Equal(documents(c.Val), validation) {
			t.Errorf("with --val %q:\n%s", valPath, c.Describe())
		}
		return c
	}

	c := expect("", slices.Concat(a, b), val)
	var uses []Use
	for _, f := range c.Files {
		uses = append(uses, f.Use)
	}
	if want := []Use{PassedOver, PassedOver, ForTraining, ForTraining, HeldOut, ForValidation}; !slices.Equal(uses, want) {
		t.Errorf("got %v", c.Files)
	}
	if got := documents(mustOpenAll(t, dir, c.Tokenizer)); !slices.Equal(got, slices.Concat(a, b, test, val)) {
		t.Errorf("all of the folder is %q", got)
	}
	expect(writeFile(t, "extra.txt", saved(extra)), slices.Concat(a, b), extra)
	expect(filepath.Join(dir, "more"), a, b)
	if c := expect(dir, slices.Concat(a, b), slices.Concat(a, b, test, val)); len(c.Notes) != 1 {
		t.Error("validating on the training text deserves a note")
	}
	check(t, os.RemoveAll(filepath.Join(dir, "val")))
	expect("", slices.Concat(a, b), test)
}

func TestHashDependsOnTheTextAlone(t *testing.T) {
	testenv.Isolate(t)
	a, b, val := tales("ant", 30), tales("bee", 30), saved(tales("vole", 5))
	plain := files{"a/x.txt": saved(a), "a.txt": saved(b), "valid.txt": val}
	var records string
	for _, document := range slices.Concat(a, b) {
		encoded, _ := json.Marshal(map[string]string{"text": document})
		records += string(encoded) + "\r\n"
	}
	want := mustOpen(t, small(plain.write(t))).Hash
	for name, path := range map[string]string{
		"moved":               plain.write(t),
		"saved on Windows":    files{"a.txt": "\ufeff" + strings.ReplaceAll(saved(slices.Concat(a, b)), "\n", "\r\n"), "valid.txt": val}.write(t),
		"gzipped JSON Lines":  files{"a.jsonl.gz": gzipped(records), "valid.txt": val}.write(t),
		"archive":             writeFile(t, "all.tar.gz", plain.tarGz(t, "./")),
		"wrapped archive":     writeFile(t, "all.tgz", plain.tarGz(t, "home/testdata/")),
		"archive in a folder": files{"a.jsonl": records, "b.tar.gz": files{"valid.txt": val}.tarGz(t, "")}.write(t),
	} {
		if c := mustOpen(t, small(path)); c.Hash != want || !strings.HasPrefix(c.Files[0].Path, path) {
			t.Errorf("%s differs:\n%s", name, c.Describe())
		}
	}
	plain["valid.txt"] += "!"
	if mustOpen(t, small(plain.write(t))).Hash == want {
		t.Error("other validation text has the same hash")
	}
}

func TestPreparedTokensAreReusedUntilAFileIsEdited(t *testing.T) {
	testenv.Isolate(t)
	path := writeFile(t, "a.txt", saved(tales("fox", 100)))
	first := mustOpen(t, small(path))
	longer, resumed := small(path), small(path)
	longer.Context, longer.Tokens = 32, 1e6
	resumed.Tokenizer = first.Tokenizer
	for _, o := range []Options{small(path), longer, resumed} {
		if c := mustOpen(t, o); c.Hash != first.Hash || c.LearnTime+c.EncodeTime != 0 {
			t.Errorf("%+v was prepared again", o)
		}
	}

	// Edits that keep the size, in quick succession, and with the time set back.
	before, err := os.Stat(path)
	check(t, err)
	for _, subject := range []string{"cat", "dog", "hen"} {
		check(t, os.WriteFile(path, []byte(saved(tales(subject, 100))), 0o644))
		if runtime.GOOS != "windows" {
			check(t, os.Chtimes(path, before.ModTime(), before.ModTime()))
		}
		for range 2 {
			if c := mustOpen(t, small(path)); !strings.Contains(documents(c.Train)[0], subject) {
				t.Fatalf("stale tokens after writing of the %s", subject)
			}
		}
	}
}

func TestDamagedEntryIsPreparedAgain(t *testing.T) {
	testenv.Isolate(t)
	o := small(writeFile(t, "a.txt", saved(tales("fox", 100))))
	hash := func() string {
		c := mustOpen(t, o)
		defer c.Close()
		return c.Hash + fmt.Sprint(tokens(c.Train))
	}
	want := hash()
	for _, name := range []string{trainFile, manifestFile, tokenizer.FileName} {
		for _, damage := range []func(string) error{os.Remove, func(path string) error { return os.Truncate(path, 10) }} {
			paths, _ := filepath.Glob(filepath.Join(os.Getenv("TRAIN_CACHE"), "*", "*", name))
			check(t, damage(paths[0]))
			if hash() != want {
				t.Errorf("other data after damage to %s", name)
			}
		}
	}
}

func TestBadInputIsRefusedByName(t *testing.T) {
	testenv.Isolate(t)
	good := saved(tales("fox", 100))
	empty := t.TempDir()
	wantRefusal(t, small(empty), empty, "no text")
	wantRefusal(t, small(filepath.Join(empty, "typo")), "typo", "tinystories")
	for want, dir := range map[string]files{
		"no text to train on":      {"README": good, "a.txt": " \n" + end},
		"held out":                 {"valid.txt": good},
		"valid.txt holds no text":  {"a.txt": good, "valid.txt": ""},
		"photo.png:1:":             {"a.txt": good, "photo.png": "\x89PNG\r\n"},
		"valid.jsonl:2:":           {"a.txt": good, "valid.jsonl": "{\"text\": \"a\"}\n{}"},
		"b.txt.gz is damaged":      {"a.txt": good, "b.txt.gz": gzipped(good)[:100]},
		"b.tar.gz is damaged":      {"b.tar.gz": files{"a.txt": good}.tarGz(t, "")[:200]},
		`"../a.txt" points outsid`: {"b.tar.gz": files{"a.txt": good}.tarGz(t, "../")},
	} {
		wantRefusal(t, small(dir.write(t)), want)
	}

	o := small(files{"a.txt": "abcdef", "valid.txt": "x"}.write(t))
	wantRefusal(t, o, "has 8 tokens", "needs 9")
	o.Context = 7
	mustOpen(t, o)
	o.Val = empty
	wantRefusal(t, o, empty, "no text")
	o.Vocab = 100
	wantRefusal(t, o, "--vocab 100", "257")
	wantRefusal(t, small(writeFile(t, "a.txt", "abcdefghij")), "--val")
}

func TestArchiveWritesNothingByName(t *testing.T) {
	testenv.Isolate(t)
	outside := t.TempDir()
	archive := files{"a.txt": saved(tales("fox", 100))}.tarGz(t, filepath.ToSlash(outside)+"/")
	if _, err := Open(t.Context(), small(writeFile(t, "a.tar.gz", archive))); err == nil && runtime.GOOS != "windows" {
		t.Error("an absolute name was accepted")
	}
	if written, _ := os.ReadDir(outside); len(written) > 0 {
		t.Errorf("wrote %v", written)
	}
}

func TestCancelling(t *testing.T) {
	testenv.Isolate(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, name := range []string{Demo, "tinystories", writeFile(t, "a.txt", "text")} {
		if _, err := Open(ctx, small(name)); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestStreamIsTheDocumentsBetweenEndTokens(t *testing.T) {
	testenv.Isolate(t)
	all := append(tales("fox", 20_000), strings.Join(tales("owl", 20_000), " \n")) // many jobs, and one document over several
	path := writeFile(t, "a.txt", saved(all))
	tok := mustOpen(t, small(path)).Tokenizer
	s := mustOpenAll(t, path, tok)
	if !slices.Equal(tokens(s), tok.Encode(end+strings.Join(all, end)+end)) {
		t.Error("the tokens differ from those of the whole text")
	}
	if s.Bytes() != int64(len(strings.Join(all, ""))) || s.Documents() != int64(len(all)) {
		t.Errorf("got %s", s)
	}
}

func TestIdsBeyondSixteenBits(t *testing.T) {
	testenv.Isolate(t)
	var trainer tokenizer.Trainer
	var text strings.Builder
	for r := rune(0x20000); r < 0x2A000; r++ {
		text.WriteString(strings.Repeat(string(r)+"\n "+string(r)+"\n", 2))
	}
	trainer.Add([]byte(text.String()))
	tok, err := trainer.Train(t.Context(), 66_000)
	check(t, err)
	s := mustOpenAll(t, writeFile(t, "a.txt", "one"+end+"two"), tok)
	if got := documents(s); tok.End() < 1<<16 || !slices.Equal(got, []string{"one", "two"}) {
		t.Errorf("end token %d, documents %q", tok.End(), got)
	}
}

func TestRealStories(t *testing.T) {
	testenv.Isolate(t)
	c := mustOpen(t, Options{Data: testenv.Data(t, "tinystories"), Vocab: 4096, Context: 256})
	// The counts that the files' publishers give.
	if c.Train.Documents() != 2316+3113+3114+667 || c.Val.Documents() != 1727 || c.Tokenizer.Size() != 4096 {
		t.Error(c.Describe())
	}
}

func benchmarkOpen(b *testing.B, o Options, prepared bool) {
	testenv.Isolate(b)
	c := mustOpen(b, o)
	b.SetBytes(c.Train.Bytes() + c.Val.Bytes())
	for b.Loop() {
		if !prepared {
			b.Setenv("TRAIN_CACHE", b.TempDir())
		}
		c, err := Open(b.Context(), o)
		check(b, err)
		check(b, c.Close())
	}
}

func BenchmarkOpen(b *testing.B) {
	b.Run("demo", func(b *testing.B) { benchmarkOpen(b, Options{Data: Demo, Vocab: 4096, Context: 256}, false) })
	o := Options{Data: testenv.Data(b, "tinystories"), Vocab: 4096, Context: 256}
	b.Run("learn and encode", func(b *testing.B) { benchmarkOpen(b, o, false) })
	b.Run("prepared", func(b *testing.B) { benchmarkOpen(b, o, true) })
	testenv.Isolate(b)
	o.Tokenizer = mustOpen(b, o).Tokenizer
	b.Run("encode", func(b *testing.B) { benchmarkOpen(b, o, false) })
}

package tokenizer

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"thalweg/internal/testenv"
	"thalweg/internal/usage"
)

func TestEveryFormOfFileGivesOneTokenizer(t *testing.T) {
	tok := learn(400, trickyTexts(100)...)
	var file fileJSON
	if err := json.Unmarshal(tok.JSON(), &file); err != nil {
		t.Fatal(err)
	}
	merges := "#version: 0.2\n"
	for _, m := range file.Model.Merges {
		merges += m[0] + " " + m[1] + "\n"
	}
	for _, files := range []map[string]string{
		{FileName: string(tok.JSON())},
		{FileName: "\ufeff" + string(tok.JSON())},
		{"vocab.json": string(file.Model.Vocab), "merges.txt": merges},
		{"encoder.json": string(file.Model.Vocab), "vocab.bpe": strings.ReplaceAll(merges, "\n", "\r\n")},
	} {
		paths := []string{t.TempDir()}
		for name, content := range files {
			paths = append(paths, filepath.Join(paths[0], name))
			if err := os.WriteFile(paths[len(paths)-1], []byte(content), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		for _, path := range paths {
			if got, err := Load(path); err != nil || got.Fingerprint() != tok.Fingerprint() || !bytes.Equal(got.JSON(), tok.JSON()) {
				t.Errorf("%s: another tokenizer, or %v", path, err)
			}
		}
	}
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "missing.json")} {
		if _, err := Load(path); !usage.Is(err) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestWhatIsNotImplementedIsRefusedByName(t *testing.T) {
	good := string(learn(258, "ab ab").JSON())
	for _, c := range []struct{ old, new, want string }{
		{`"type":"BPE"`, `"type":"WordPiece"`, "WordPiece"},
		{`"normalizer":null`, `"normalizer":{"type":"NFKC"}`, "NFKC"},
		{`"pre_tokenizer":{"type":"ByteLevel"`, `"pre_tokenizer":{"type":"Metaspace"`, "Metaspace"},
		{`"post_processor":{"type":"ByteLevel"`, `"post_processor":{"type":"TemplateProcessing","single":[{},{}]`, "TemplateProcessing"},
		{`"add_prefix_space":false`, `"add_prefix_space":true`, "add_prefix_space"},
		{`"use_regex":true`, `"use_regex":false`, "use_regex"},
		{`"truncation":null`, `"truncation":{"max_length":8}`, "truncation"},
		{`"type":"BPE"`, `"type":"BPE","dropout":0.1`, "dropout"},
		{`"type":"BPE"`, `"type":"BPE","ignore_merges":true`, "ignore_merges"},
		{`"type":"BPE"`, `"type":"BPE","end_of_word_suffix":"</w>"`, "end_of_word_suffix"},
		{`"lstrip":false`, `"lstrip":true`, "lstrip"},
		{`"added_tokens":[`, `"added_tokens":[{"id":258,"content":"a b"},`, "white space"},
		{EndOfText, "</s>", "no " + EndOfText},
		{`"z":122`, `"zz":122`, "0x7A"},
		{`"z":122`, `"z":2000000000`, "out of range"},
		{`"z":122`, `"z":121`, "taken"},
		{`"a b"`, `"a c"`, `"ac"`},
		{`"a b"`, `"abc"`, "not a merge"},
		{`"model"`, `"other"`, "not a tokenizer.json"},
		{`"merges":[`, `"merges":`, "not a tokenizer.json"},
	} {
		_, err := Parse([]byte(strings.ReplaceAll(good, c.old, c.new)))
		if !usage.Is(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s: got %v, want %s named", c.new, err, c.want)
		}
	}
}

// The real library encodes with our file and with one that it trains itself,
// and names the class of every character.
const peerScript = `
import json, sys
from tokenizers import ByteLevelBPETokenizer, Regex, Tokenizer, normalizers
ours_path, theirs_path = sys.argv[1:]
texts = json.load(sys.stdin.buffer)
ours = Tokenizer.from_file(ours_path)
theirs = ByteLevelBPETokenizer()
theirs.train_from_iterator(texts, vocab_size=600, special_tokens=["<pad>", "<|endoftext|>"], show_progress=False)
theirs.add_tokens(["<pad><pad>", "жук"])
theirs.save(theirs_path)
ids = [ours.encode(t).ids for t in texts]
rules = [(r"\p{L}", "l"), (r"\p{N}", "n"), (r"\s", "s"), (r"[^lns]", "o")]
classify = normalizers.Sequence([normalizers.Replace(Regex(p), c) for p, c in rules])
json.dump({
    "ours": ids,
    "decoded": [ours.decode(i, skip_special_tokens=False) for i in ids],
    "theirs": [theirs.encode(t).ids for t in texts],
    "classes": classify.normalize_str("".join(chr(c) for c in range(0x110000) if not 0xD800 <= c < 0xE000)),
}, sys.stdout)
`

func TestAgreesWithHuggingFace(t *testing.T) {
	python := testenv.Python(t)
	texts := trickyTexts(1000)
	ours := learn(600, texts...)
	oursPath, theirsPath := filepath.Join(t.TempDir(), FileName), filepath.Join(t.TempDir(), FileName)
	if err := ours.Save(oursPath); err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), python, "-c", peerScript, oursPath, theirsPath)
	command.Stdin, command.Stderr = bytes.NewReader(must(json.Marshal(texts))), os.Stderr
	var peer struct {
		Ours, Theirs [][]int32
		Decoded      []string
		Classes      string
	}
	if err := json.Unmarshal(must(command.Output()), &peer); err != nil {
		t.Fatal(err)
	}

	theirs := must(Load(theirsPath))
	if must(Parse(theirs.JSON())).Fingerprint() != theirs.Fingerprint() {
		t.Error("their tokenizer changes when it is written again")
	}
	for i, text := range texts {
		if !slices.Equal(ours.Encode(text), peer.Ours[i]) || peer.Decoded[i] != text {
			t.Fatalf("our file on %q: we give %v, they give %v and read it as %q", text, ours.Encode(text), peer.Ours[i], peer.Decoded[i])
		}
		if !slices.Equal(theirs.Encode(text), peer.Theirs[i]) {
			t.Fatalf("their file on %q: we give %v, they give %v", text, theirs.Encode(text), peer.Theirs[i])
		}
	}
	for r, i := rune(0), 0; r <= unicode.MaxRune; r++ {
		if !utf8.ValidRune(r) {
			continue
		}
		if got := "olns"[runeClass(r)]; got != peer.Classes[i] {
			t.Fatalf("U+%04X is of class %c for us and %c for them", r, got, peer.Classes[i])
		}
		i++
	}
}

// wantWorkingOrRefusal holds a loaded tokenizer to saving itself and to losing no text.
func wantWorkingOrRefusal(t *testing.T, tok *Tokenizer, err error) {
	if err != nil {
		if !usage.Is(err) {
			t.Fatal(err)
		}
		return
	}
	const text = "the cat, é " + EndOfText
	if got := tok.Decode(tok.Encode(text)); got != text {
		t.Fatalf("%q", got)
	}
	if again, err := Parse(tok.JSON()); err != nil || again.Fingerprint() != tok.Fingerprint() {
		t.Fatal("saving changes the tokenizer:", err)
	}
}

func FuzzTokenizerJSON(f *testing.F) {
	f.Add(learn(262, "the cat, the hat").JSON())
	f.Fuzz(func(t *testing.T, saved []byte) {
		tok, err := Parse(saved)
		wantWorkingOrRefusal(t, tok, err)
	})
}

func FuzzGPT2Files(f *testing.F) {
	var file fileJSON
	if err := json.Unmarshal(learn(257, "a").JSON(), &file); err != nil {
		f.Fatal(err)
	}
	f.Add(`{"th": 257, "the": 258,`, "#version: 0.2\nt h\nth e\n")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, start, merges string) {
		for name, content := range map[string]string{"vocab.json": start + string(file.Model.Vocab[1:]), "merges.txt": merges} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		tok, err := Load(dir)
		wantWorkingOrRefusal(t, tok, err)
	})
}

package tokenizer

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"thalweg/internal/usage"
)

// FileName is what Hugging Face's libraries call a tokenizer's file.
const FileName = "tokenizer.json"

const maxFileSize = 256 << 20

// gpt2Names are the names under which GPT-2's vocabulary and merges are published.
var gpt2Names = [][2]string{{"vocab.json", "merges.txt"}, {"encoder.json", "vocab.bpe"}}

// Load reads a tokenizer.json under any name, either of GPT-2's two files
// (vocab.json and merges.txt, or encoder.json and vocab.bpe), or a folder that
// holds one of these.
func Load(path string) (*Tokenizer, error) {
	t, err := load(path)
	if err != nil {
		return nil, usage.Errorf("tokenizer %s: %w", path, err)
	}
	return t, nil
}

func load(path string) (*Tokenizer, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		for _, name := range []string{FileName, gpt2Names[0][0], gpt2Names[1][0]} {
			if info, err := os.Stat(filepath.Join(path, name)); err == nil && !info.IsDir() {
				return load(filepath.Join(path, name))
			}
		}
		return nil, fmt.Errorf("the folder holds no %s, vocab.json with merges.txt, or encoder.json with vocab.bpe", FileName)
	}
	dir, name := filepath.Split(path)
	for _, names := range gpt2Names {
		if name == names[0] || name == names[1] {
			return loadGPT2(filepath.Join(dir, names[0]), filepath.Join(dir, names[1]))
		}
	}
	data, err := readText(path)
	if err != nil {
		return nil, err
	}
	return Parse(data)
}

func loadGPT2(vocabPath, mergesPath string) (*Tokenizer, error) {
	data, err := readText(vocabPath)
	if err != nil {
		return nil, err
	}
	var vocab map[string]int32
	if err := json.Unmarshal(data, &vocab); err != nil {
		return nil, fmt.Errorf("%s does not map tokens to ids: %w", vocabPath, err)
	}
	if data, err = readText(mergesPath); err != nil {
		return nil, err
	}
	var merges []mergeJSON
	for i, line := range strings.Split(string(data), "\n") {
		if strings.TrimSpace(line) == "" || (i == 0 && strings.HasPrefix(line, "#version")) {
			continue
		}
		m, err := splitMerge(line)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", mergesPath, i+1, err)
		}
		merges = append(merges, m)
	}
	return fromVocabulary(vocab, merges, nil)
}

func readText(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && (info.Size() > maxFileSize || !info.Mode().IsRegular()) {
		return nil, fmt.Errorf("%s is not a regular file of at most %d MiB", path, maxFileSize>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}

// Save writes a tokenizer.json to path.
func (t *Tokenizer) Save(path string) error { return os.WriteFile(path, t.JSON(), 0o644) }

package tokenizer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"thalweg/internal/usage"
)

// fileJSON is Hugging Face's tokenizer.json.
type fileJSON struct {
	Version       string      `json:"version"`
	Truncation    *struct{}   `json:"truncation"`
	Padding       *struct{}   `json:"padding"`
	AddedTokens   []addedJSON `json:"added_tokens"`
	Normalizer    *stageJSON  `json:"normalizer"`
	PreTokenizer  *stageJSON  `json:"pre_tokenizer"`
	PostProcessor *stageJSON  `json:"post_processor"`
	Decoder       *stageJSON  `json:"decoder"`
	Model         modelJSON   `json:"model"`
}

type addedJSON struct {
	ID         int32  `json:"id"`
	Content    string `json:"content"`
	SingleWord bool   `json:"single_word"`
	Lstrip     bool   `json:"lstrip"`
	Rstrip     bool   `json:"rstrip"`
	Normalized bool   `json:"normalized"`
	Special    bool   `json:"special"`
}

type stageJSON struct {
	Type           string            `json:"type"`
	AddPrefixSpace bool              `json:"add_prefix_space"`
	TrimOffsets    bool              `json:"trim_offsets"`
	UseRegex       *bool             `json:"use_regex,omitempty"` // true if absent
	Single         []json.RawMessage `json:"single,omitempty"`    // a TemplateProcessing's pieces
}

type modelJSON struct {
	Type         string          `json:"type"`
	Dropout      float64         `json:"dropout,omitempty"`
	Prefix       string          `json:"continuing_subword_prefix,omitempty"`
	Suffix       string          `json:"end_of_word_suffix,omitempty"`
	IgnoreMerges bool            `json:"ignore_merges,omitempty"`
	Vocab        json.RawMessage `json:"vocab"` // its shape depends on Type
	Merges       []mergeJSON     `json:"merges"`
}

// A mergeJSON is ["left", "right"] or, as every version of the library reads it, "left right".
type mergeJSON [2]string

func (m *mergeJSON) MarshalText() ([]byte, error) { return []byte(m[0] + " " + m[1]), nil }

func (m *mergeJSON) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[2]string)(m))
	}
	var line string
	err := json.Unmarshal(data, &line)
	if err == nil {
		*m, err = splitMerge(line)
	}
	return err
}

// Parse reads the contents of a tokenizer.json.
func Parse(data []byte) (*Tokenizer, error) {
	var file fileJSON
	if err := json.Unmarshal(data, &file); err != nil {
		return nil, usage.Errorf("not a tokenizer.json: %w", err)
	}
	if file.Model.Vocab == nil {
		return nil, usage.Errorf("not a tokenizer.json: it has no model with a vocabulary")
	}
	if err := file.check(); err != nil {
		return nil, usage.Errorf("%w", err)
	}
	var vocab map[string]int32
	if err := json.Unmarshal(file.Model.Vocab, &vocab); err != nil {
		return nil, usage.Errorf("not a BPE vocabulary: %w", err)
	}
	t, err := fromVocabulary(vocab, file.Model.Merges, file.AddedTokens)
	if err != nil {
		return nil, usage.Errorf("%w", err)
	}
	return t, nil
}

func unsupported(format string, args ...any) error {
	return fmt.Errorf("%s is not supported; only byte-level BPE as in GPT-2 is", fmt.Sprintf(format, args...))
}

// check refuses whatever would make the library's ids differ from ours.
func (f *fileJSON) check() error {
	model, pre, post := f.Model, f.PreTokenizer, f.PostProcessor
	switch {
	case model.Type != "BPE" && model.Type != "": // GPT-2's own file is older than this field
		return unsupported("the model %s", model.Type)
	case f.Normalizer != nil:
		return unsupported("the normalizer %s", f.Normalizer.Type)
	case pre == nil:
		return unsupported("a tokenizer without a pre_tokenizer")
	case pre.Type != "ByteLevel":
		return unsupported("the pre_tokenizer %s", pre.Type)
	case post != nil && post.Type != "ByteLevel" && (post.Type != "TemplateProcessing" || len(post.Single) != 1):
		return unsupported("the post_processor %s", post.Type)
	}
	for _, option := range []struct {
		name string
		set  bool
	}{
		{"add_prefix_space", pre.AddPrefixSpace},
		{"use_regex = false", pre.UseRegex != nil && !*pre.UseRegex},
		{"truncation", f.Truncation != nil},
		{"padding", f.Padding != nil},
		{"dropout", model.Dropout != 0},
		{"continuing_subword_prefix", model.Prefix != ""},
		{"end_of_word_suffix", model.Suffix != ""},
		{"ignore_merges", model.IgnoreMerges},
	} {
		if option.set {
			return unsupported("the option %s", option.name)
		}
	}
	for _, a := range f.AddedTokens {
		if a.SingleWord || a.Lstrip || a.Rstrip {
			return unsupported("single_word, lstrip or rstrip on the added token %q", a.Content)
		}
	}
	return nil
}

// JSON returns the contents of a tokenizer.json. Equal tokenizers give equal bytes.
func (t *Tokenizer) JSON() []byte {
	byteLevel := &stageJSON{Type: "ByteLevel", UseRegex: new(true)}
	file := fileJSON{Version: "1.0", PreTokenizer: byteLevel, PostProcessor: byteLevel, Decoder: byteLevel}

	spelled := make([]string, len(t.tokens))
	for id, token := range t.tokens {
		spelled[id] = spell(token)
	}
	for _, a := range t.added {
		spelled[a.id] = t.tokens[a.id]
		file.AddedTokens = append(file.AddedTokens, addedJSON{ID: a.id, Content: spelled[a.id], Special: a.special})
	}
	vocab := make(map[string]int, len(spelled))
	for id, token := range slices.Backward(spelled) {
		vocab[token] = id
	}
	file.Model = modelJSON{Type: "BPE", Vocab: marshal(vocab), Merges: make([]mergeJSON, len(t.merges))}
	for rank, m := range t.merges {
		file.Model.Merges[rank] = mergeJSON{spelled[m.pair.left()], spelled[m.pair.right()]}
	}
	return marshal(file)
}

func marshal(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // strings and integers always encode
	return out.Bytes()
}

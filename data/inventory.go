package data

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"thalweg/data/internal/cache"
	"thalweg/data/internal/images"
	"thalweg/data/internal/progress"
	"thalweg/internal/usage"
)

// An Inventory lists the named sets and what the cache holds.
type Inventory struct {
	Cache    string     `json:"cache"`
	Sets     []Set      `json:"sets"`
	Prepared []Prepared `json:"prepared"`
	Decoded  []Decoded  `json:"decoded"`
}

// Decoded is images in the cache. Its folder may be deleted at any time.
type Decoded struct {
	Name   string `json:"name"` // under which they were first opened
	Dir    string `json:"dir"`
	Images int    `json:"images"`
	Shape  [3]int `json:"shape"`
	Bytes  int64  `json:"bytes"` // on disk
}

// A Set is a named data set.
type Set struct {
	Name      string `json:"name"`
	Kind      Kind   `json:"kind"`
	About     string `json:"about"`
	Generated bool   `json:"generated"`
	Bytes     int64  `json:"bytes"`        // to download for all of it; 0 if that is not known
	Cached    int64  `json:"cached_bytes"` // of those
}

// Prepared is tokenized text in the cache. Its folder may be deleted at any time.
type Prepared struct {
	Name        string `json:"name"` // under which it was first opened
	Dir         string `json:"dir"`
	Vocab       int    `json:"vocab"`
	TrainTokens int64  `json:"train_tokens"`
	ValTokens   int64  `json:"val_tokens"`
	Bytes       int64  `json:"bytes"` // on disk
}

// List looks through the cache. It changes nothing and needs no network.
func List() (Inventory, error) {
	c, err := cache.FromEnvironment(true, nil)
	if err != nil {
		return Inventory{}, err
	}
	inventory := Inventory{Cache: c.Dir, Prepared: []Prepared{}, Decoded: []Decoded{}}
	for _, s := range sets() {
		inventory.Sets = append(inventory.Sets, s.status(c))
	}
	for _, key := range c.Keys(preparedKind) {
		dir := c.Path(key)
		if m, err := readManifest(dir); err == nil {
			inventory.Prepared = append(inventory.Prepared, Prepared{m.Name, dir, m.Vocab, m.Train.Tokens, m.Val.Tokens, sizeOf(dir)})
		}
	}
	slices.SortStableFunc(inventory.Prepared, func(a, b Prepared) int { return strings.Compare(a.Name, b.Name) })
	for _, key := range c.Keys(imagesKind) {
		dir := c.Path(key)
		if index, err := images.ReadIndex(dir); err == nil {
			inventory.Decoded = append(inventory.Decoded, Decoded{index.Name, dir, len(index.Labels), index.Shape, sizeOf(dir)})
		}
	}
	slices.SortStableFunc(inventory.Decoded, func(a, b Decoded) int { return strings.Compare(a.Name, b.Name) })
	return inventory, nil
}

func (s *set) status(c *cache.Cache) Set {
	status := Set{Name: s.name, Kind: s.kind, About: s.about, Generated: s.generated}
	for _, p := range slices.Concat(s.shards, s.val, s.files) {
		status.Bytes += p.Length
		if c.Has(p) {
			status.Cached += sizeOf(filepath.Dir(c.File(p)))
		}
	}
	return status
}

func sizeOf(dir string) (size int64) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			size += info.Size()
		}
	}
	return size
}

// String lays the inventory out as tables.
func (i Inventory) String() string {
	var rows strings.Builder
	fmt.Fprintf(&rows, "cache: %s\n\nname\tdownloaded\tabout\n", i.Cache)
	for _, s := range i.Sets {
		downloaded := progress.Bytes(s.Cached) + " of " + progress.Bytes(s.Bytes)
		if s.Generated {
			downloaded = "-"
		} else if s.Bytes == 0 {
			downloaded = progress.Bytes(s.Cached)
		}
		fmt.Fprintf(&rows, "%s\t%s\t%s\n", s.Name, downloaded, s.About)
	}
	if len(i.Prepared) > 0 {
		rows.WriteString("\nprepared\tvocabulary\ttraining tokens\tvalidation tokens\tsize\tfolder\n")
	}
	for _, p := range i.Prepared {
		fmt.Fprintf(&rows, "%s\t%d\t%s\t%s\t%s\t%s\n", progress.Printable(p.Name), p.Vocab,
			humanize.Comma(p.TrainTokens), humanize.Comma(p.ValTokens), progress.Bytes(p.Bytes), p.Dir)
	}
	if len(i.Decoded) > 0 {
		rows.WriteString("\ndecoded\timages\tshape\tsize\tfolder\n")
	}
	for _, d := range i.Decoded {
		fmt.Fprintf(&rows, "%s\t%s\t%s\t%s\t%s\n", progress.Printable(d.Name), humanize.Comma(int64(d.Images)), images.Shape(d.Shape), progress.Bytes(d.Bytes), d.Dir)
	}
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	_, _ = table.Write([]byte(rows.String()))
	_ = table.Flush()
	return out.String()
}

// Fetch downloads the named set o.Data, far enough for a run of o.Tokens tokens
// to work offline with any likely tokenizer. It prepares nothing: [Open] does.
func Fetch(ctx context.Context, o Options) (Set, error) {
	const bytesPerToken = 5 // the stories take about 4, even in GPT-2's tokens
	s := findSet(o.Data)
	if s == nil {
		return Set{}, usage.Errorf("%q is not a named data set (%s)", o.Data, setNames())
	}
	c, err := cache.FromEnvironment(o.Offline, o.Log)
	if err != nil {
		return Set{}, err
	}
	needed := slices.DeleteFunc(slices.Clone(s.shards), func(p cache.Part) bool { return p.Offset/bytesPerToken > max(o.Tokens, 0) })
	err = s.fetch(ctx, c, slices.Concat(needed, s.val, s.files))
	return s.status(c), err
}

package diagnose_test

import (
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"thalweg/data"
	"thalweg/internal/testenv"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sets makes each data set of the cases, in a folder of its name.
var sets = map[string]func(t *testing.T, dir string){
	"classes":         table{rows: 4000, features: 16}.write,
	"classes-outlier": table{rows: 4000, features: 16, outliers: 4}.write,
	"classes-few":     table{rows: 100, features: 60}.write,
	"numbers":         table{rows: 4000, features: 10, regress: true}.write,
	"numbers-outlier": table{rows: 4000, features: 10, regress: true, outliers: 4}.write,
	"numbers-few":     table{rows: 40, features: 10, regress: true}.write,
	"stories":         stories{count: 1500}.write,
	"stories-junk":    stories{count: 200, junk: "~|^`{}"}.write,
	"stories-few":     stories{count: 8}.write,
	"digits":          digits{count: 8000}.write,
	"digits-few":      digits{count: 200, mislabelled: 3}.write,
}

// table is a noisy function of Gaussian features. An outlier is a row in the wrong unit.
type table struct {
	rows, features, outliers int
	regress                  bool
}

func (s table) write(t *testing.T, dir string) {
	random := rand.New(rand.NewPCG(7, 0))
	for _, split := range []struct {
		name           string
		rows, outliers int
	}{{"train.csv", s.rows, s.outliers}, {"val.csv", 500, 0}} {
		var text strings.Builder
		for i := range split.rows {
			inputUnit, targetUnit, sum := 1.0, 1.0, 0.0
			if i < split.outliers && s.regress {
				targetUnit = 200
			} else if i < split.outliers {
				inputUnit, targetUnit = 300, -1
			}
			for range s.features {
				x := random.NormFloat64()
				sum += x / math.Sqrt(float64(s.features))
				fmt.Fprintf(&text, "%.4g,", inputUnit*x)
			}
			if y := targetUnit * (math.Tanh(2*sum) + random.NormFloat64()/2); s.regress {
				fmt.Fprintf(&text, "%.4g\n", y)
			} else {
				fmt.Fprintln(&text, y > 0)
			}
		}
		check(t, os.WriteFile(filepath.Join(dir, split.name), []byte(text.String()), 0o666))
	}
}

// stories is real text, with a document of one mark repeated for each mark of junk, and the tokenizer of the clean text.
type stories struct {
	count int
	junk  string
}

func (s stories) write(t *testing.T, dir string) {
	const end = "<|endoftext|>"
	path := testenv.Data(t, "tinystories", "train-v1-head.txt")
	text, err := os.ReadFile(path)
	check(t, err)
	all := strings.Split(string(text), end)
	documents := slices.Clone(all[:s.count])
	for _, mark := range s.junk {
		documents = append(documents, strings.Repeat(string(mark), 256))
	}
	check(t, os.WriteFile(filepath.Join(dir, "train.txt"), []byte(strings.Join(documents, end)), 0o666))
	check(t, os.WriteFile(filepath.Join(dir, "val.txt"), []byte(strings.Join(all[2000:2020], end)), 0o666))
	clean, err := data.Open(t.Context(), data.Options{Data: path, Vocab: 512, Context: 32})
	check(t, err)
	defer clean.Close()
	check(t, clean.Tokenizer.Save(dir+".json"))
}

// digits is MNIST at 8 by 8 pixels. Of every ten training labels, some are drawn at random.
type digits struct{ count, mislabelled int }

func (s digits) write(t *testing.T, dir string) {
	const held, side = 300, 28
	read := func(name string, header, length int) []byte {
		file, err := os.Open(testenv.Data(t, "mnist", name))
		check(t, err)
		defer file.Close()
		unzipped, err := gzip.NewReader(file)
		check(t, err)
		content := make([]byte, header+length)
		_, err = io.ReadFull(unzipped, content)
		check(t, err)
		return content[header:]
	}
	large, labels := read("train-images-idx3-ubyte.gz", 16, (held+s.count)*side*side), read("train-labels-idx1-ubyte.gz", 8, held+s.count)
	small, random := make([]byte, len(labels)*64), rand.New(rand.NewPCG(7, 0))
	for i := range labels {
		for pixel := range 24 * 24 {
			y, x := pixel/24, pixel%24
			small[i*64+y/3*8+x/3] += large[(i*side+y+2)*side+x+2] / 9
		}
		if i >= held && i%10 < s.mislabelled {
			labels[i] = byte(random.IntN(10))
		}
	}
	idx := func(name string, content []byte, header ...uint32) {
		head, err := binary.Append(nil, binary.BigEndian, header)
		check(t, err)
		check(t, os.WriteFile(filepath.Join(dir, name), append(head, content...), 0o666))
	}
	idx("t10k-images-idx3-ubyte", small[:held*64], 0x803, held, 8, 8)
	idx("t10k-labels-idx1-ubyte", labels[:held], 0x801, held)
	idx("train-images-idx3-ubyte", small[held*64:], 0x803, uint32(s.count), 8, 8)
	idx("train-labels-idx1-ubyte", labels[held:], 0x801, uint32(s.count))
}

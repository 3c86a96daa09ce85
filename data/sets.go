package data

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"thalweg/data/internal/cache"
	"thalweg/data/internal/source"
	"thalweg/data/internal/stories"
)

// A set is a named data set.
type set struct {
	name, about string
	kind        Kind
	generated   bool
	shards      []cache.Part // of the training text, in order
	val         []cache.Part // empty if a share is held out
	files       []cache.Part // of all but text, whose names say what they are for
	columns     []string     // for a table without a header
}

func whole(url string, size int64, sha256 string) cache.Part {
	return cache.Remote{URL: url, Size: size, SHA256: sha256}.Head(size)
}

func sets() []set {
	const tinyStories = "https://huggingface.co/datasets/roneneldan/TinyStories/resolve/f54c09fd23315a6f9c86f9dc80f725de7d8f9c64/"
	const mnist = "https://storage.googleapis.com/cvdf-datasets/mnist/"
	const libsvm = "https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/binary/"
	const adult = "https://archive.ics.uci.edu/ml/machine-learning-databases/adult/"
	const fairGNN = "https://raw.githubusercontent.com/EnyanDai/FairGNN/13cdca7627d7779a2396299cdc8edd3a790db7cc/dataset/"
	return []set{
		{name: Demo, kind: Text, about: "generated stories, images, rows or a graph, to suit the model; built in", generated: true},
		{
			name:  "tinystories",
			kind:  Text,
			about: "TinyStories V2, by Ronen Eldan and Yuanzhi Li (CDLA-Sharing-1.0)",
			shards: cache.Remote{
				URL:    tinyStories + "TinyStoriesV2-GPT4-train.txt",
				Size:   2_227_753_162,
				SHA256: "6418d412de72888f52b5142c761ac21a582f7d1166f0bfbdb5f03ccfdec90443",
			}.Shards(16 << 20),
			val: []cache.Part{cache.Remote{
				URL:    tinyStories + "TinyStoriesV2-GPT4-valid.txt",
				Size:   22_502_601,
				SHA256: "6874bae9a4c1a4e7edcf0e53b86c17817e9cf881fc75ff2368da457b80c0585d",
			}.Head(2 << 20)},
		},
		{
			name:  "shakespeare",
			kind:  Text,
			about: "Tiny Shakespeare, compiled by Andrej Karpathy (public domain)",
			shards: cache.Remote{
				URL:    "https://raw.githubusercontent.com/karpathy/char-rnn/6f9487a6fe5b420b7ca9afb0d7c078e37c1d1b4e/data/tinyshakespeare/input.txt",
				Size:   1_115_394,
				SHA256: "86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed",
			}.Shards(16 << 20),
		},
		{
			name:  "cifar10",
			kind:  Images,
			about: "CIFAR-10, by Alex Krizhevsky, Vinod Nair and Geoffrey Hinton",
			files: []cache.Part{
				whole("https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz", 170_052_171, "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd"),
			},
		},
		{
			name:  "mnist",
			kind:  Images,
			about: "MNIST, by Yann LeCun, Corinna Cortes and Christopher Burges (CC BY-SA 3.0)",
			files: []cache.Part{
				whole(mnist+"train-images-idx3-ubyte.gz", 9_912_422, "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609"),
				whole(mnist+"train-labels-idx1-ubyte.gz", 28_881, "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c"),
				whole(mnist+"t10k-images-idx3-ubyte.gz", 1_648_877, "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6"),
				whole(mnist+"t10k-labels-idx1-ubyte.gz", 4_542, "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6"),
			},
		},
		{
			name:  "a9a",
			kind:  Table,
			about: "Adult in John Platt's 123 binary features, from LIBSVM (CC BY 4.0)",
			files: []cache.Part{
				whole(libsvm+"a9a", 2_329_875, "f5d5ffd8d865ff41328e7ee043e4b020816914ff6843ff15b98905ddbedce906"),
				whole(libsvm+"a9a.t", 1_164_628, "1f448a153f0320399a7e40836eb207655b0bde0f21fc941cc472193daa9f5de9"),
			},
		},
		{
			name:  "adult",
			kind:  Table,
			about: "UCI Adult, by Barry Becker and Ronny Kohavi (CC BY 4.0)",
			files: []cache.Part{
				whole(adult+"adult.data", 3_974_305, "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d"),
				whole(adult+"adult.test", 2_003_153, "a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05"),
			},
			columns: []string{
				"age", "workclass", "fnlwgt", "education", "education-num", "marital-status", "occupation", "relationship",
				"race", "sex", "capital-gain", "capital-loss", "hours-per-week", "native-country", "income",
			},
		},
		{
			name:  "nba",
			kind:  Graphs,
			about: "NBA players and who follows whom, from FairGNN, by Enyan Dai and Suhang Wang",
			files: []cache.Part{
				whole(fairGNN+"NBA/nba.csv", 128_489, "fe295195cff01f20b785fe9de1e24062123cb146bdae080ce8b3ea8315d45b80"),
				whole(fairGNN+"NBA/nba_relationship.txt", 325_785, "14c73245e5d6b6457cce7504e2bb0ded6b81155e25bf0e7d23793df7c01b4873"),
			},
		},
		{
			name:  "pokec-z",
			kind:  Graphs,
			about: "a region of the social network Pokec, from FairGNN, by Enyan Dai and Suhang Wang",
			files: []cache.Part{
				cache.GitBlob(fairGNN+"pokec/region_job.csv", "c50552a998e224f9ee214fff80c249fb5cf40bf9"),
				cache.GitBlob(fairGNN+"pokec/region_job_relationship.txt", "0b346e3a3d8f42b4eb489984cbc178f3988b0eeb"),
			},
		},
	}
}

func findSet(name string) *set {
	for _, s := range sets() {
		if s.name == name {
			return &s
		}
	}
	return nil
}

// IsNamed reports whether Options.Data would be taken as a name and not as a path.
func IsNamed(data string) bool { return findSet(data) != nil }

func setNames() string {
	var names []string
	for _, s := range sets() {
		names = append(names, s.name)
	}
	return strings.Join(names, ", ")
}

// openSet prepares the fewest shards that hold the budget. The first shard
// alone teaches the tokenizer, and tells how many tokens to expect of the others.
func (r *request) openSet(ctx context.Context, val []source.File) (*Corpus, error) {
	for shards := 1; ; {
		o, err := r.withFiles(ctx, r.setOrigin(ctx, shards), val, true)
		if err != nil {
			return nil, err
		}
		corpus, err := r.prepared(ctx, o)
		if err != nil || shards >= len(r.set.shards) {
			return corpus, err
		}
		usable := max(corpus.Train.Len()-int64(r.Context), 1)
		if usable >= r.Tokens {
			return corpus, nil
		}
		needed := float64(shards) * float64(r.Tokens) / float64(usable)
		shards = int(min(needed+1, float64(len(r.set.shards))))
		r.Tokenizer = corpus.Tokenizer
		if err := corpus.Close(); err != nil {
			return nil, err
		}
	}
}

func (r *request) setOrigin(ctx context.Context, shards int) origin {
	if r.set.generated {
		return origin{identity: []any{Demo, stories.Version()}, loaders: []loader{r.generate}}
	}
	train, val := r.set.shards[:shards], r.set.val
	if r.Val != "" {
		val = nil
	} else if r.evaluation && val != nil {
		train = nil
	}
	return origin{identity: []any{train, val}, loaders: []loader{func(string) ([]input, error) {
		if err := r.set.fetch(ctx, r.cache, slices.Concat(train, val)); err != nil {
			return nil, err
		}
		return slices.Concat(downloaded(r.cache, train, source.Train), downloaded(r.cache, val, source.Validation)), nil
	}}}
}

// download returns the files of a set that is not text, under their own names.
func (s *set) download(ctx context.Context, c *cache.Cache) ([]source.File, error) {
	if err := s.fetch(ctx, c, s.files); err != nil {
		return nil, err
	}
	var files []source.File
	for _, p := range s.files {
		listed, err := source.List(c.File(p))
		if err != nil {
			return nil, err
		}
		f := listed[0]
		f.Root, f.Name, f.Role = "", p.Name(), source.RoleOf(p.Name())
		files = append(files, f)
	}
	return files, nil
}

func noteShadowedPath(c *cache.Cache, name string) {
	if _, err := os.Lstat(name); err == nil {
		c.Notef("%s is the name of a data set; for the path of that name, write ./%[1]s", name)
	}
}

func (s *set) fetch(ctx context.Context, c *cache.Cache, parts []cache.Part) error {
	err := c.Fetch(ctx, s.name, parts)
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%s: %w\nUse your own data with --data PATH, or generated data with --data demo", s.name, err)
	}
	return err
}

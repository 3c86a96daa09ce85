//go:build unix

package main

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"thalweg/internal/testenv"
)

// Each run starts on an empty cache, so kills fall in learning the tokenizer,
// encoding, starting the folder, training, saving and concluding. The same
// command is given again until it finishes.
func TestKillAtRandomMoments(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	for text.Len() < 1<<20 {
		for range 2 + random.IntN(6) {
			text.WriteByte(byte('a' + random.IntN(12)))
		}
		text.WriteByte(' ')
	}
	corpus := filepath.Join(t.TempDir(), "corpus.txt")
	check(t, os.WriteFile(corpus, []byte(text.String()), 0o666))
	start := func(dir, cache string) *process {
		p := prepare(t, "", append(tiny(dir, "--steps 40 --save-every 5 --dropout 0.1"), "--data", corpus)...)
		p.Env = append(p.Env, "TRAIN_CACHE="+cache)
		check(t, p.Start())
		return p
	}

	whole, began := t.TempDir(), time.Now()
	start(whole, t.TempDir()).wait(t, 0)
	duration := time.Since(began)
	for kills := testenv.Kills(t); kills > 0; {
		dir, cache := t.TempDir(), t.TempDir()
		for killed := true; killed; {
			p := start(dir, cache)
			if kills > 0 {
				defer time.AfterFunc(time.Duration(random.Int64N(int64(duration))), func() { _ = p.Process.Kill() }).Stop()
			}
			err := p.Wait()
			if killed = !p.ProcessState.Exited(); killed {
				kills--
			} else if err != nil {
				t.Fatalf("%v:\n%s", err, &p.stderr)
			}
		}
		sameRun(t, dir, whole)
	}
}

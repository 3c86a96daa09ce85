package source

import "testing"

func TestRoles(t *testing.T) {
	for want, names := range map[Role][]string{
		Train:      {"", "a.txt", "train/x.txt.gz", "valley.txt", "value", "contest.txt", "a9a", "adult.data", "data_batch_1.bin", "readme-of-a-novel.txt"},
		Validation: {"valid.txt", "TinyStoriesV2-GPT4-valid.txt", "Validation/a.txt", "val", "val.jsonl.gz", "val_01.txt", "x/val/cat/1.png"},
		Test:       {"test.txt", "test_batch.bin.gz", "t10k-images-idx3-ubyte.gz", "a9a.t", "a9a.t.gz", "adult.test", "ptb.test.txt", "TEST/valid.txt"},
		Ignored:    {"README", "Readme.md", "test/README.txt", "LICENSE", "adult.names", "batches.meta.txt", ".DS_Store", ".git/config", "__MACOSX/a.txt", "x/._a.txt"},
	} {
		for _, name := range names {
			if got := RoleOf(name); got != want {
				t.Errorf("%q has role %d, want %d", name, got, want)
			}
		}
	}
}

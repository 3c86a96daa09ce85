package train_test

import (
	"testing"

	"thalweg/internal/usage"
	"thalweg/train"
)

func FuzzFlag(f *testing.F) {
	flags := train.Flags()
	for i := range flags {
		f.Add(uint(i), []string{"2.5k", "5%", "1e-3", "muon", "0"}[i%5])
	}
	f.Fuzz(func(t *testing.T, index uint, text string) {
		var s train.Settings
		name := flags[index%uint(len(flags))].Name
		err := s.Set(name, text)
		if err == nil {
			err = s.Check()
		}
		if err != nil && !usage.Is(err) {
			t.Fatalf("--%s %q is not blamed: %v", name, text, err)
		}
	})
}

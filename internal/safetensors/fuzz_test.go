package safetensors

import (
	"testing"

	"thalweg/internal/usage"
)

func FuzzRead(f *testing.F) {
	f.Add(withHeader(`{"w":{"dtype":"F32","shape":[2,3],"data_offsets":[0,24]},"__metadata__":{"a":"b"}}`, 24))
	f.Add(withHeader(`{"h":{"dtype":"BF16","shape":[],"data_offsets":[0,2]},"i":{"dtype":"I64","shape":[0],"data_offsets":[2,2]}}`, 2))
	f.Fuzz(func(t *testing.T, content []byte) {
		file, err := decode(content)
		if err != nil {
			if !usage.Is(err) {
				t.Fatalf("the file is not blamed: %v", err)
			}
			return
		}
		for _, info := range file.Infos() {
			if values, err := file.Read(info.Name); err == nil && values.Size() > len(content) {
				t.Fatalf("%d bytes gave %d numbers", len(content), values.Size())
			}
		}
	})
}

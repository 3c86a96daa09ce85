package safetensors

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"
	"pgregory.net/rapid"

	"thalweg/internal/testenv"
	"thalweg/internal/usage"
)

func dense(backing any, shape ...int) *tensor.Dense {
	return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(backing))
}

func encode(t rapid.TB, tensors map[string]*tensor.Dense, metadata map[string]string) []byte {
	var b bytes.Buffer
	if err := WriteAll(&b, tensors, metadata); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func decode(content []byte) (*File, error) {
	return NewFile(bytes.NewReader(content), int64(len(content)), "test.safetensors")
}

func withHeader(header string, dataBytes int) []byte {
	content := binary.LittleEndian.AppendUint64(nil, uint64(len(header)))
	return append(append(content, header...), make([]byte, dataBytes)...)
}

var anyTensor = rapid.Custom(func(t *rapid.T) *tensor.Dense {
	dtype := layouts[rapid.SampledFrom(writable).Draw(t, "dtype")].memory
	x := tensor.New(tensor.Of(dtype), tensor.WithShape(rapid.SliceOfN(rapid.IntRange(0, 3), 0, 4).Draw(t, "shape")...))
	copy(x.Raw, rapid.SliceOfN(rapid.Byte(), len(x.Raw), len(x.Raw)).Draw(t, "bits"))
	return x
})

var anyTensors = rapid.MapOfN(rapid.String(), anyTensor, 0, 5)

func TestRoundTripKeepsEveryBit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tensors := anyTensors.Draw(t, "tensors")
		metadata := rapid.MapOfN(rapid.String(), rapid.String(), 1, 3).Draw(t, "metadata")
		content := encode(t, tensors, metadata)
		f, err := decode(content)
		if err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(f.Metadata, metadata) || len(f.Infos()) != len(tensors) {
			t.Fatalf("read %v and %v", f.Metadata, f.Infos())
		}
		for _, e := range f.entries {
			got, err := f.Read(e.name)
			if err != nil {
				t.Fatal(err)
			}
			want := tensors[e.name]
			if got.Dtype() != want.Dtype() || !slices.Equal(got.Shape(), want.Shape()) || !bytes.Equal(got.Raw, want.Raw) {
				t.Fatalf("%q changed", e.name)
			}
			if at := int64(len(content)) - f.data.Size() + e.Offsets[0]; at%layouts[e.Dtype].width != 0 {
				t.Fatalf("%s tensor %q is at byte %d", e.Dtype, e.name, at)
			}
		}
	})
}

func TestDamageIsRefusedOrHarmless(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		content := encode(t, anyTensors.Draw(t, "tensors"), nil)
		at := rapid.IntRange(0, len(content)-1).Draw(t, "at")
		if _, err := decode(content[:at]); !usage.Is(err) {
			t.Fatalf("cut to %d of %d bytes: %v", at, len(content), err)
		}
		content[at] = rapid.Byte().Draw(t, "byte")
		f, err := decode(content)
		if err != nil {
			return
		}
		for _, info := range f.Infos() {
			if x, err := f.Read(info.Name); err == nil && len(x.Raw) > 2*len(content) {
				t.Fatalf("%d bytes came from a file of %d", len(x.Raw), len(content))
			}
		}
	})
}

func TestBadHeadersAreRefusedWithoutAllocating(t *testing.T) {
	one := func(fields string) string { return `{"w":{` + fields + `}}` }
	const pair = `{"dtype":"F32","shape":[2],"data_offsets":[0,8]}`
	for want, content := range map[string][]byte{
		"only 0 bytes":        nil,
		"header of 99000000":  append(binary.LittleEndian.AppendUint64(nil, 99e6), "{}"...),
		"header of 184467440": append(binary.LittleEndian.AppendUint64(nil, math.MaxUint64), "{}"...),
		"claims a header":     []byte("version https://git-lfs.github.com/spec/v1\n"),
		"not a JSON object":   withHeader("", 0),
		"JSON object":         withHeader("[]", 0),
		"but it has 8":        withHeader(one(`"dtype":"F32","shape":[1000000000],"data_offsets":[0,4000000000]`), 8),
		"but has 8":           withHeader(one(`"dtype":"F32","shape":[1000000000],"data_offsets":[0,8]`), 8),
		"4294967296] is imp":  withHeader(one(`"dtype":"F32","shape":[4294967296,4294967296],"data_offsets":[0,0]`), 0),
		"-2] is impossible":   withHeader(one(`"dtype":"F32","shape":[-1,-2],"data_offsets":[0,8]`), 8),
		"rising offsets":      withHeader(one(`"dtype":"U8","shape":[8],"data_offsets":[8,0]`), 8),
		"a shape":             withHeader(one(`"dtype":"F32","data_offsets":[0,4]`), 4),
		"appears twice":       withHeader(`{"w":`+pair+`,"w":`+pair+`}`, 8),
		"where 8 was":         withHeader(`{"a":`+pair+`,"b":`+pair+`}`, 8),
		"but it has 9":        withHeader(`{"a":`+pair+`}`, 9),
		"__metadata__":        withHeader(`{"__metadata__":{"a":1}}`, 0),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := decode(content)
		runtime.ReadMemStats(&after)
		if !usage.Is(err) || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "test.safetensors") {
			t.Errorf("want an error with %q, got %v", want, err)
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 1<<20 {
			t.Errorf("%q: allocated %d bytes", want, allocated)
		}
	}
}

func TestOtherTypesAreRefusedOnlyWhenRead(t *testing.T) {
	f, err := decode(withHeader(`{"mask":{"dtype":"BOOL","shape":[3],"data_offsets":[0,3]},
		"w":{"dtype":"F32","shape":[1],"data_offsets":[3,7]}}`, 7))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := f.Read("w"); err != nil {
		t.Error(err)
	}
	for name, want := range map[string]string{"mask": "type BOOL", "absent": `no tensor "absent"`} {
		if _, err := f.Read(name); !usage.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
	for _, dst := range []*tensor.Dense{nil, dense([]int32{1}, 1), dense([]float32{1, 2}, 2)} {
		if err := f.ReadInto("w", dst); err == nil {
			t.Errorf("F32 [1] was read into %v", dst)
		}
	}
}

func TestViewsAreWrittenAsTheyAppear(t *testing.T) {
	matrix := func() *tensor.Dense { return dense([]float32{1, 2, 3, 4, 5, 6}, 2, 3) }
	transposed := matrix()
	columns, err := matrix().Slice(nil, tensor.S(1, 3))
	if err = errors.Join(err, transposed.T()); err != nil {
		t.Fatal(err)
	}
	f, err := decode(encode(t, map[string]*tensor.Dense{"transposed": transposed, "columns": columns.(*tensor.Dense)}, nil))
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string][]float32{"transposed": {1, 4, 2, 5, 3, 6}, "columns": {2, 3, 5, 6}} {
		if got, err := f.Read(name); err != nil || !slices.Equal(got.Float32s(), want) {
			t.Errorf("%s: %v, %v", name, got, err)
		}
	}
	if err := f.ReadInto("transposed", transposed); err == nil {
		t.Error("a transposed view was filled as if it were row-major")
	}
}

func TestOneBufferServesEveryTensor(t *testing.T) {
	buffer := dense(make([]float32, 6), 6)
	var stored bytes.Buffer
	infos := []Info{{"a", F32, []int{2, 3}}, {"b", F32, []int{3, 2}}}
	err := Write(&stored, infos, nil, func(i int) (*tensor.Dense, error) { return buffer, buffer.Memset(float32(i + 1)) })
	if err != nil {
		t.Fatal(err)
	}
	f, err := decode(stored.Bytes())
	if err != nil || !reflect.DeepEqual(f.Infos(), infos) {
		t.Fatal(f, err)
	}
	for i, info := range infos {
		if err := f.ReadInto(info.Name, buffer); err != nil || buffer.Float32s()[5] != float32(i+1) {
			t.Errorf("%s: %v, %v", info.Name, buffer, err)
		}
	}
}

func TestWriteRefusesWhatItCannotKeep(t *testing.T) {
	for _, infos := range [][]Info{
		{{"a", F32, []int{3}}}, {{"a", F64, []int{2}}}, {{"a", BF16, []int{2}}}, {{"a", F32, []int{-1, -2}}},
		{{"a", F32, []int{2}}, {"a", F32, []int{2}}}, {{metadataKey, F32, []int{2}}}, {{"\xff", F32, []int{2}}},
	} {
		if Write(io.Discard, infos, nil, func(int) (*tensor.Dense, error) { return dense([]float32{1, 2}, 2), nil }) == nil {
			t.Errorf("wrote float32 [2] as %v", infos)
		}
	}
}

func TestHalvesAreWidened(t *testing.T) {
	for dtype, c := range map[Dtype]struct {
		stored []uint16
		want   []float32
	}{
		F16:  {[]uint16{0x3c00, 0xc000, 0x0001, 0x7bff, 0xfc00}, []float32{1, -2, 0x1p-24, 65504, float32(math.Inf(-1))}},
		BF16: {[]uint16{0x3f80, 0xc000, 0x3e20, 0, 0x7f80}, []float32{1, -2, 0.15625, 0, float32(math.Inf(1))}},
	} {
		content := withHeader(fmt.Sprintf(`{"h":{"dtype":%q,"shape":[5],"data_offsets":[0,10]}}`, dtype), 0)
		for _, h := range c.stored {
			content = binary.LittleEndian.AppendUint16(content, h)
		}
		f, err := decode(content)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := f.Read("h"); err != nil || !slices.Equal(got.Float32s(), c.want) {
			t.Errorf("%s: %v, %v", dtype, got, err)
		}
	}
}

func TestPythonReadsOursAndWeReadPythons(t *testing.T) {
	python := testenv.Python(t)
	ours, theirs := filepath.Join(t.TempDir(), "ours"), filepath.Join(t.TempDir(), "theirs")
	content := encode(t, map[string]*tensor.Dense{
		"a":      dense([]float32{1.5, 2, 3}, 3),
		"b":      dense([]float64{0.1, 2, 3, 4, 5, 6}, 2, 3),
		"c":      dense([]int32{-7}, 1),
		"empty":  tensor.New(tensor.Of(tensor.Float32), tensor.WithShape(0, 2)),
		"scalar": tensor.New(tensor.FromScalar(int64(1) << 40)),
	}, map[string]string{"format": "pt"})
	if err := os.WriteFile(ours, content, 0o666); err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), python, "testdata/exchange.py", ours, theirs)
	command.Stderr = t.Output()
	printed, err := command.Output()
	const want = `{'format': 'pt'}
a torch.float32 [3] [1.5, 2.0, 3.0]
b torch.float64 [2, 3] [[0.1, 2.0, 3.0], [4.0, 5.0, 6.0]]
c torch.int32 [1] [-7]
empty torch.float32 [0, 2] []
scalar torch.int64 [] 1099511627776
`
	if err != nil || strings.ReplaceAll(string(printed), "\r", "") != want {
		t.Fatalf("%v; Python read:\n%s", err, printed)
	}

	f, err := Open(theirs)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	for _, name := range []string{"float16", "bfloat16"} {
		got, err1 := f.Read(name)
		want, err2 := f.Read(name + ".widened")
		if err := errors.Join(err1, err2); err != nil || got.Size() != 1<<16 {
			t.Fatal(err, got)
		}
		for i, g := range got.Float32s() {
			w := want.Float32s()[i]
			if bothNaN := math.IsNaN(float64(g)) && math.IsNaN(float64(w)); !bothNaN && math.Float32bits(g) != math.Float32bits(w) {
				t.Fatalf("%s[%d] is %v, want %v", name, i, g, w)
			}
		}
	}
}

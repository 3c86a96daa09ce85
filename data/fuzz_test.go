package data

import (
	"archive/tar"
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image/color"
	"runtime"
	"testing"

	"thalweg/internal/testenv"
	"thalweg/internal/usage"
)

// wantExamplesOrRefusal opens files, and reads all of their training split.
func wantExamplesOrRefusal(t *testing.T, f files) {
	testenv.Isolate(t)
	d, err := OpenExamples(t.Context(), classify(f.write(t)))
	if err != nil {
		if !usage.Is(err) {
			t.Fatal(err)
		}
		return
	}
	defer d.Close()
	stored(t, d)
	inputs, label := make([]float32, d.Features()), make([]int32, 1)
	for i := range d.Train.Len() {
		if Fill(d.Train.InOrder(), i, inputs, label); label[0] < 0 || int(label[0]) >= len(d.Classes) {
			t.Fatal(label, d.Classes)
		}
	}
}

func FuzzIDX(f *testing.F) {
	f.Add(idx([]byte("abcdefghijkl"), 3, 2, 2), idx([]byte{0, 1, 7}, 3))
	f.Add(gzipped(idx([]byte("abcdef"), 2, 1, 1, 3)), idx([]byte{0, 1}, 2))
	f.Fuzz(func(t *testing.T, pixels, labels string) {
		wantExamplesOrRefusal(t, files{"a-images": pixels, "a-labels": labels})
	})
}

func FuzzCIFAR(f *testing.F) {
	f.Add("\x01", record(9, 1, 2, 3))
	f.Fuzz(func(t *testing.T, start, rest string) {
		wantExamplesOrRefusal(t, files{"a.bin": start + record(0, 4, 5, 6)[1:] + rest})
	})
}

func FuzzPictures(f *testing.F) {
	good := plain(f, 3, color.White)
	f.Add(plain(f, 3, color.Gray{7}))
	f.Fuzz(func(t *testing.T, picture string) {
		wantExamplesOrRefusal(t, files{"cat/a.png": picture, "dog/b.png": good})
	})
}

func FuzzEncoding(f *testing.F) {
	f.Add(`{"format":1,"kind":"table","shape":[3],"classes":["no","yes"],"schema":{"format":"CSV","width":3,"columns":[{"name":"age","role":"number"},` +
		`{"name":"city","role":"category","categories":["Bern","Oslo"]},{"name":"y","role":"target"}],"named":true,"scales":[{"feature":0,"deviation":10}]}}`)
	path := writeFile(f, "a.csv", people)
	f.Fuzz(func(t *testing.T, saved string) {
		e, err := ParseEncoding([]byte(saved))
		if err == nil {
			_, err = OpenAllExamples(t.Context(), ExampleOptions{Data: path, Encoding: e})
		}
		if err != nil && !usage.Is(err) {
			t.Fatal(err)
		}
	})
}

func TestHugeClaimsAreRefusedBeforeAllocating(t *testing.T) {
	testenv.Isolate(t)
	png := []byte(plain(t, 3, color.White))
	copy(png[16:], bytes.Repeat([]byte{0, 0, 0x75, 0x30}, 2)) // 30,000 x 30,000
	binary.BigEndian.PutUint32(png[29:], crc32.ChecksumIEEE(png[12:29]))
	var claim bytes.Buffer
	check(t, tar.NewWriter(&claim).WriteHeader(&tar.Header{Name: "a.bin", Size: 1 << 40}))
	for want, f := range map[string]files{
		"30000x30000x3":          {"cat/a.png": string(png), "dog/a.png": string(png)},
		"2000000x2000000x1":      {"images": idx(nil, 2, 2e6, 2e6), "labels": idx([]byte{0, 1}, 2)},
		"images is damaged":      {"images": idx(nil, 2e9, 28, 28), "labels": idx(nil, 2e9)},
		"a.tar is damaged":       {"a.tar": claim.String() + record(1, 1, 1, 1)},
		"1099511627776 is above": {"a.svm": "1 1:1\n0 1099511627776:1\n"},
	} {
		var before, after runtime.MemStats
		o := classify(f.write(t))
		runtime.ReadMemStats(&before)
		wantExamplesRefused(t, o, want)
		if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 8<<20 {
			t.Errorf("%s: %d bytes were allocated", want, after.TotalAlloc-before.TotalAlloc)
		}
	}
}

package data

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"thalweg/data/internal/cache"
	"thalweg/internal/testenv"
)

func pictures(data string) ExampleOptions {
	return ExampleOptions{Data: data, Takes: Images, Task: Classify}
}

func encodePNG(t testing.TB, m image.Image) string {
	var out bytes.Buffer
	check(t, png.Encode(&out, m))
	return out.String()
}

// plain returns a PNG of one colour, two pixels high.
func plain(t testing.TB, width int, c color.Color) string {
	if grey, ok := c.(color.Gray); ok {
		return encodePNG(t, &image.Gray{Pix: bytes.Repeat([]byte{grey.Y}, 2*width), Stride: width, Rect: image.Rect(0, 0, width, 2)})
	}
	return encodePNG(t, image.NewPaletted(image.Rect(0, 0, width, 2), color.Palette{c}))
}

func twoClasses(t testing.TB) files {
	f := files{}
	for i := range 10 {
		f[fmt.Sprintf("cat/%d.png", i)] = plain(t, 3, color.RGBA{byte(i), 20, 30, 255})
		f[fmt.Sprintf("dog/%d.PNG", i)] = plain(t, 3, color.Gray{byte(100 + i)})
	}
	return f
}

func record(label byte, red, green, blue byte) string {
	plane := func(v byte) string { return string(bytes.Repeat([]byte{v}, 1024)) }
	return string([]byte{label}) + plane(red) + plane(green) + plane(blue)
}

func idx(values []byte, sizes ...int) string {
	out := []byte{0, 0, 8, byte(len(sizes))}
	for _, size := range sizes {
		out = binary.BigEndian.AppendUint32(out, uint32(size))
	}
	return string(append(out, values...))
}

// bytesOf undoes the normalization of some examples.
func bytesOf(e *Examples, first, n int) []byte {
	inputs := make([]float64, n*e.encoding.Features())
	Fill(e.InOrder(), first, inputs, make([]int32, n))
	out := make([]byte, len(inputs))
	for i, v := range inputs {
		c := i % e.encoding.Shape[2]
		out[i] = byte(math.Round(255 * (v*e.encoding.Deviation[c] + e.encoding.Mean[c])))
	}
	return out
}

func TestCIFARChannelOrderAndTrainingStatistics(t *testing.T) {
	testenv.Isolate(t)
	marked := []byte(record(3, 255, 255, 255))
	marked[1+1024+2*32+5] = 7 // green, in row 2 and column 5
	d := mustOpenExamples(t, pictures(writeFile(t, "c.tar.gz", files{
		"data_batch_1.bin": record(6, 0, 51, 255), "data_batch_2.bin.gz": gzipped(record(0, 102, 153, 255)),
		"test_batch.bin": string(marked), "batches.meta.txt": "airplane", "readme.html": "<p>",
	}.tarGz(t, "cifar-10-batches-bin/"))))
	if got := fmt.Sprintf("%v %.6g %.6g %s", d.Shape, d.Mean, d.Deviation, d.Classes[d.Train.Labels()[0]]); got != "[32 32 3] [0.2 0.4 1] [0.2 0.2 1] frog" {
		t.Error(got)
	}
	if inputs, _ := contents(d.Train); fmt.Sprintf("%.6g", inputs[:6]) != "[-1 -1 0 -1 -1 0]" {
		t.Error(inputs[:6])
	}
	if at := bytes.IndexByte(bytesOf(d.Val, 0, 1), 7); at != (2*32+5)*3+1 {
		t.Error(at)
	}
}

func TestClassFolders(t *testing.T) {
	testenv.Isolate(t)
	f := twoClasses(t)
	f["testudo/a.png"], f["invalid/a.png"], f["test/unknown.png"], f["cat/.DS_Store"] = f["cat/0.png"], f["cat/1.png"], f["cat/2.png"], "x"
	dir := f.write(t)
	d := mustOpenExamples(t, pictures(dir))
	if got := fmt.Sprint(d.Classes, d.Shape, d.Train.Len(), d.Val.Len()); got != "[cat dog invalid testudo] [2 3 3] 20 2" {
		t.Error(d.Describe())
	}
	if slices.ContainsFunc(d.Val.rows, func(row int32) bool { return slices.Contains(d.Train.rows, row) }) {
		t.Error("the splits overlap")
	}
	if mustOpenExamples(t, pictures(writeFile(t, "p.tar.gz", f.tarGz(t, "pets/")))).Hash != d.Hash {
		t.Error("packing changes the hash")
	}
	greyDogs := mustEvaluateOn(t, files{"dog/a.png": f["dog/5.PNG"]}.write(t), d).Val
	if greyDogs.Labels()[0] != 1 || !bytes.Equal(bytesOf(greyDogs, 0, 1), bytes.Repeat([]byte{105}, 18)) {
		t.Error(shown(greyDogs))
	}

	check(t, os.WriteFile(filepath.Join(dir, "cat", "3.png"), []byte(f["cat/4.png"]), 0o644))
	edited := mustOpenExamples(t, pictures(dir))
	if edited.Hash == d.Hash {
		t.Error("an edit goes unnoticed")
	}
	check(t, edited.Close())
	check(t, d.Close())
	inventory, err := List()
	check(t, err)
	for _, entry := range inventory.Decoded {
		if entry.Name == dir {
			check(t, os.Truncate(filepath.Join(entry.Dir, "pixels"), 5))
		}
	}
	if again := mustOpenExamples(t, pictures(dir)); again.Hash != edited.Hash || len(bytesOf(again.Train, 0, 20)) == 0 || !strings.Contains(inventory.String(), "2x3x3") {
		t.Error(inventory)
	}
}

func TestSplitFolders(t *testing.T) {
	testenv.Isolate(t)
	grey := func(v byte) string { return plain(t, 2, color.Gray{v}) }
	d := mustOpenExamples(t, pictures(files{
		"train/10/a.png": grey(1), "train/9/a.png": grey(2), "val/10/a.png": grey(3), "test/9/a.png": grey(4),
	}.write(t)))
	if got := fmt.Sprintf("%v %v %v %v %v %v", d.Shape, d.Classes, d.Train.Labels(), d.Val.Labels(), d.Test.Labels(), bytesOf(d.Test, 0, 1)); got != "[2 2 1] [9 10] [1 0] [1] [0] [4 4 4 4]" {
		t.Error(got)
	}
}

func TestBadImagesAreRefusedByName(t *testing.T) {
	testenv.Isolate(t)
	good := plain(t, 3, color.White)
	labels := idx([]byte{0, 1}, 2)
	for want, f := range map[string]files{
		"b.png is damaged":                    {"cat/a.png": good, "dog/b.png": good[:len(good)-20]},
		"b.jpg is not a readable":             {"cat/a.png": good, "dog/b.jpg": "<html>"},
		"notes.txt is not a PNG":              {"cat/a.png": good, "dog/notes.txt": "woof"},
		"b.png is 2x4x3":                      {"cat/a.png": good, "dog/b.png": plain(t, 4, color.White)},
		"a.png has no class":                  {"a.png": good},
		"side by side":                        {"cat/a.png": good, "dog/old/b.png": good},
		`the class "cat"; a classifier`:       {"cat/a.png": good, "cat/b.png": good},
		`"eel" is not among`:                  {"train/cat/a.png": good, "train/dog/a.png": good, "test/eel/a.png": good},
		"b.bin is cut short in record 2":      {"b.bin": record(1, 2, 3, 4) + "\x01\x02"},
		"record 2 has the label 10":           {"b.bin": record(1, 2, 3, 4) + record(10, 2, 3, 4)},
		"has no labels":                       {"images": idx(make([]byte, 8), 2, 2, 2)},
		"has 3 images, but":                   {"images": idx(make([]byte, 12), 3, 2, 2), "labels": labels},
		"images is damaged or cut short":      {"images": idx(make([]byte, 7), 2, 2, 2), "labels": labels},
		"more than its header says":           {"images": idx(make([]byte, 9), 2, 2, 2), "labels": labels},
		"has the shape 2000000x2000000x1":     {"images": idx(nil, 2, 2e6, 2e6), "labels": labels},
		"labels is damaged or cut short: EOF": {"images": idx(make([]byte, 40), 2e9, 2, 2), "labels": idx([]byte{0, 1}, 2e9)},
	} {
		wantExamplesRefused(t, pictures(f.write(t)), want)
	}
	o := pictures(twoClasses(t).write(t))
	o.Val = writeFile(t, "b.bin", record(3, 0, 0, 0))
	wantExamplesRefused(t, o, "b.bin", "32x32x3", "2x3x3")
}

func TestWrittenImagesAreReadBack(t *testing.T) {
	testenv.Isolate(t)
	rapid.Check(t, func(r *rapid.T) {
		height, width, n := rapid.IntRange(1, 5).Draw(r, "height"), rapid.IntRange(1, 5).Draw(r, "width"), rapid.IntRange(2, 4).Draw(r, "images")
		channels := rapid.SampledFrom([]int{1, 3}).Draw(r, "channels")
		size := height * width * channels
		want := rapid.SliceOfN(rapid.Byte(), n*size, n*size).Draw(r, "pixels")
		f := files{}
		if rapid.Bool().Draw(r, "IDX") {
			f["a-images-idx3-ubyte.gz"], f["a-labels-idx1-ubyte"] = gzipped(idx(want, n, height, width, channels)), idx([]byte{0, 1, 2, 3}[:n], n)
		} else {
			for i := range n {
				var m image.Image = &image.Gray{Pix: want[i*size:], Stride: width, Rect: image.Rect(0, 0, width, height)}
				if channels == 3 {
					rgba := &image.NRGBA{Stride: 4 * width, Rect: m.Bounds()}
					for pixel := range slices.Chunk(want[i*size:][:size], 3) {
						rgba.Pix = append(append(rgba.Pix, pixel...), byte(255-i))
					}
					m = rgba
				}
				f[fmt.Sprintf("%d/a.png", i)] = encodePNG(t, m)
			}
		}
		o := pictures(writeFile(t, "a.tgz", f.tarGz(t, "")))
		o.Val = o.Data
		d := mustOpenExamples(t, o)
		if !bytes.Equal(bytesOf(d.Train, 0, n), want) || !slices.Equal(d.Train.Labels(), []int32{0, 1, 2, 3}[:n]) || !slices.Equal(d.Shape, []int{height, width, channels}) {
			r.Fatal(d.Shape, bytesOf(d.Train, 0, n))
		}
	})
}

func TestMNIST(t *testing.T) {
	mirror(t, "mnist")
	// The training images at hand were gzipped again, so only the others have their pinned checksums.
	c, err := cache.FromEnvironment(false, nil)
	check(t, err)
	check(t, c.Fetch(t.Context(), "mnist", findSet("mnist").files[1:]))
	if _, err := OpenExamples(t.Context(), pictures("mnist")); err == nil || !strings.Contains(err.Error(), "9912422") {
		t.Error(err)
	}

	d := mustOpenExamples(t, classify(testenv.Data(t, "mnist")))
	// The mean and deviation are those that PyTorch's MNIST example uses.
	got := fmt.Sprintf("%v %d %d %.4f %.4f %v %v", d.Shape, d.Train.Len(), d.Val.Len(), d.Mean, d.Deviation, d.Train.Labels()[:5], d.Val.Labels()[:5])
	if got != "[28 28 1] 60000 10000 [0.1307] [0.3081] [5 0 4 1 9] [7 2 1 0 4]" {
		t.Error(got)
	}
	if alone := mustEvaluateOn(t, testenv.Data(t, "mnist", "t10k-images-idx3-ubyte.gz"), d); !slices.Equal(alone.Val.Labels(), d.Val.Labels()) {
		t.Error(alone.Describe())
	}
}

func TestNamedArchiveOfImages(t *testing.T) {
	testenv.Isolate(t)
	o := pictures("cifar10")
	o.Offline = true
	wantExamplesRefused(t, o, "170 MB", "--offline", "--data demo")

	// The official archive is not at hand, so a small one stands in its place in the cache.
	c, err := cache.FromEnvironment(true, nil)
	check(t, err)
	s := findSet("cifar10")
	archive := files{"data_batch_1.bin": record(1, 1, 1, 1) + record(2, 2, 2, 2), "test_batch.bin": record(3, 3, 3, 3)}.tarGz(t, "cifar-10-batches-bin/")
	s.files[0].Length = int64(len(archive))
	check(t, os.MkdirAll(filepath.Dir(c.File(s.files[0])), 0o755))
	check(t, os.WriteFile(c.File(s.files[0]), []byte(archive), 0o644))
	opened := &opening{ExampleOptions: o, cache: c, set: s, out: &Dataset{}}
	check(t, opened.open(t.Context()))
	defer opened.out.Close()
	if d := opened.out; d.Train.Len() != 2 || d.Val.Len() != 1 || d.Files[1].Path != filepath.FromSlash("cifar-10-binary.tar.gz/cifar-10-batches-bin/test_batch.bin") {
		t.Error(d.Describe())
	}
}

func TestJPEGsAgreeWithTheLosslessImages(t *testing.T) {
	testenv.Isolate(t)
	o := pictures(testenv.Data(t, "cifar10-train-jpeg.tar.gz"))
	o.Val = testenv.Data(t, "cifar10", "data_batch_1.bin.gz")
	d := mustOpenExamples(t, o)
	if d.Train.Len() != 50_000 || d.Classes[d.Val.Labels()[0]] != "frog" || !bytes.Equal(bytesOf(d.Val, 0, 1)[:3], []byte{59, 62, 63}) {
		t.Fatal(d.Describe())
	}
	// The n-th lossless image of a class is the n-th JPEG in its folder, at 30.5 dB on average.
	var seen [10]int
	decibels := 0.0
	for i, label := range d.Val.Labels()[:500] {
		twin := 5000*int(label) + seen[label]
		seen[label]++
		lossy, squares := bytesOf(d.Train, twin, 1), 0.0
		for k, v := range bytesOf(d.Val, i, 1) {
			difference := float64(v) - float64(lossy[k])
			squares += difference * difference
		}
		if decibels += 10 * math.Log10(255*255*3072/squares) / 500; d.Train.Labels()[twin] != label {
			t.Fatalf("image %d has two classes", i)
		}
	}
	if decibels < 30 {
		t.Errorf("%.2f dB", decibels)
	}
}

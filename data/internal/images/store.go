package images

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

	"github.com/edsrzf/mmap-go"

	"thalweg/data/internal/cache"
	"thalweg/data/internal/progress"
	"thalweg/data/internal/source"
	"thalweg/internal/usage"
)

// Version belongs in the key of every cached store. Raise it with any change to
// the files of a store, or to the pixels that an image gives.
const Version = 1

const (
	indexFile  = "index.gob"
	pixelsFile = "pixels"
)

// MaxPixels is the largest height times width of an image.
const MaxPixels = 1 << 22

// A Shape is height, width and channels.
type Shape [3]int

// Size returns the number of bytes in an image.
func (s Shape) Size() int { return s[0] * s[1] * s[2] }

func (s Shape) String() string { return fmt.Sprintf("%dx%dx%d", s[0], s[1], s[2]) }

// A Class is a label. Number is -1 if it has only a name.
type Class struct {
	Name   string
	Number int
}

// A Group is consecutive images from one file or folder.
type Group struct {
	Name         string // below the data path
	Role         source.Role
	First, Count int
	Bytes        int64
	Classes      []Class // that the group declares, with or without images
}

// An Index describes a store.
type Index struct {
	Name   string // under which it was first opened
	Shape  Shape
	Groups []Group
	Labels []int32 // into the Classes of each image's group
	// Sums holds, for each image and channel, the sum of the bytes and of their squares.
	Sums   []uint64
	SHA256 string // of the pixels
}

// A Store is decoded images.
type Store struct {
	Index
	Pixels mmap.MMap
}

// ReadIndex describes the store in dir.
func ReadIndex(dir string) (Index, error) {
	var index Index
	file, err := os.Open(filepath.Join(dir, indexFile))
	if err != nil {
		return index, err
	}
	defer file.Close()
	if gob.NewDecoder(file).Decode(&index) != nil {
		return index, fmt.Errorf("%s is %w", indexFile, cache.ErrDamaged)
	}
	return index, nil
}

// Open maps the store in dir.
func Open(dir string) (*Store, error) {
	index, err := ReadIndex(dir)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(filepath.Join(dir, pixelsFile))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.Size() != int64(len(index.Labels))*int64(index.Shape.Size()) {
		return nil, fmt.Errorf("%s is %w", file.Name(), cache.ErrDamaged)
	}
	pixels, err := mmap.Map(file, mmap.RDONLY, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot map %s into memory: %w", file.Name(), err)
	}
	return &Store{index, pixels}, nil
}

// Close unmaps the pixels.
func (s *Store) Close() error {
	if s.Pixels == nil {
		return nil
	}
	return s.Pixels.Unmap()
}

// Statistics returns each channel's mean and standard deviation over some of
// the images, on a scale of 0 to 1. A constant channel has deviation 1.
func (s *Store) Statistics(rows []int32) (mean, deviation []float64) {
	channels := s.Shape[2]
	count := float64(len(rows)) * float64(s.Shape[0]*s.Shape[1])
	for c := range channels {
		var sum, squares uint64
		for _, row := range rows {
			sums := s.Sums[2*(int(row)*channels+c):]
			sum, squares = sum+sums[0], squares+sums[1]
		}
		// The conversion keeps the product from being fused, so all machines agree.
		m := float64(sum) / count
		d := math.Sqrt(float64(squares)/count-float64(m*m)) / 255
		if !(d > 0) {
			d = 1
		}
		mean, deviation = append(mean, m/255), append(deviation, d)
	}
	return mean, deviation
}

// Measure is Statistics for images that are in no store.
func Measure(pixels []byte, shape Shape) (mean, deviation []float64) {
	shape[0] *= len(pixels) / shape.Size() // as one tall image
	s := Store{Index: Index{Shape: shape, Sums: appendSums(nil, pixels, shape[2])}}
	return s.Statistics([]int32{0})
}

func appendSums(sums []uint64, pixels []byte, channels int) []uint64 {
	for c := range channels {
		var sum, squares uint64
		for i := c; i < len(pixels); i += channels {
			v := uint64(pixels[i])
			sum, squares = sum+v, squares+v*v
		}
		sums = append(sums, sum, squares)
	}
	return sums
}

// A builder writes a store.
type builder struct {
	Index
	out   *bufio.Writer
	first string // the file that set the shape
	meter *progress.Meter
	done  int64
}

// Build decodes files, among which are no archives, into a store in dir. With
// colour, grey PNG and JPEG images get three channels even if all are grey.
func Build(ctx context.Context, dir, name string, files []source.File, colour bool, log io.Writer) error {
	pixels, err := os.Create(filepath.Join(dir, pixelsFile))
	if err != nil {
		return err
	}
	var total int64
	for _, f := range files {
		total += max(f.Size, minCost)
	}
	// Pixels are hashed and written while the next ones are decoded.
	const chunk = 1 << 20
	hash, written := sha256.New(), make(chan error)
	toWrite, decoded := io.Pipe()
	go func() {
		_, err := io.CopyBuffer(io.MultiWriter(pixels, hash), toWrite, make([]byte, chunk))
		toWrite.CloseWithError(err)
		written <- err
	}()
	b := &builder{Index: Index{Name: name}, out: bufio.NewWriterSize(decoded, chunk)}
	b.meter = progress.StartIfLong(log, "decoding "+name, total)
	defer b.meter.Stop()
	if err := cmp.Or(b.read(ctx, files, colour), b.out.Flush(), decoded.Close(), <-written, pixels.Close()); err != nil {
		return err
	}
	if len(b.Labels) == 0 {
		return usage.Errorf("%s holds no images", name)
	}
	b.SHA256 = hex.EncodeToString(hash.Sum(nil))
	index, err := os.Create(filepath.Join(dir, indexFile))
	if err != nil {
		return err
	}
	return errors.Join(gob.NewEncoder(index).Encode(b.Index), index.Close())
}

// minCost is what the smallest file counts for in the progress shown.
const minCost = 1 << 10

func (b *builder) finished(f source.File) {
	b.done += max(f.Size, minCost)
	b.meter.Set(b.done)
}

func (b *builder) read(ctx context.Context, files []source.File, colour bool) error {
	var pictures, numbered []source.File
	for _, f := range files {
		if f.Role == source.Ignored {
			b.Groups = append(b.Groups, Group{Name: f.Name, Role: source.Ignored})
			continue
		}
		format, err := formatOf(f)
		switch {
		case err != nil:
		case format == Picture:
			pictures = append(pictures, f)
		case format == IDX:
			numbered = append(numbered, f)
		case format == CIFAR:
			err = b.readCIFAR(ctx, f)
		default:
			err = usage.Errorf("%s is not a PNG or JPEG image, a CIFAR-10 batch or an IDX file; move it away", f.Path())
		}
		if err != nil {
			return err
		}
	}
	if err := b.readIDX(ctx, numbered); err != nil {
		return err
	}
	return b.readPictures(ctx, pictures, colour)
}

// expect sets the shape of the store, or checks a file against it.
func (b *builder) expect(f source.File, shape Shape) error {
	if b.first == "" {
		b.first, b.Shape = f.Path(), shape
	}
	return b.check(f, shape)
}

func (b *builder) check(f source.File, shape Shape) error {
	if h, w := shape[0], shape[1]; h < 1 || w < 1 || h > MaxPixels/w || shape[2] < 1 || shape[2] > 4 {
		return usage.Errorf("%s has the shape %s; an image has 1 to %d pixels and 1 to 4 channels", f.Path(), shape, MaxPixels)
	}
	if shape != b.Shape {
		return usage.Errorf("%s is %s, but %s is %s (height x width x channels); resize the images to one size", f.Path(), shape, b.first, b.Shape)
	}
	return nil
}

func (b *builder) startGroup(name string, role source.Role, size int64, classes []Class) *Group {
	b.Groups = append(b.Groups, Group{Name: name, Role: role, First: len(b.Labels), Bytes: size, Classes: classes})
	return &b.Groups[len(b.Groups)-1]
}

// add appends an image to the last group.
func (b *builder) add(pixels []byte, label int) error {
	b.Sums = appendSums(b.Sums, pixels, b.Shape[2])
	b.Labels = append(b.Labels, int32(label))
	b.Groups[len(b.Groups)-1].Count++
	_, err := b.out.Write(pixels)
	return err
}

package images

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"thalweg/data/internal/source"
	"thalweg/internal/usage"
)

const idxBytes = 0x08 // the type code of unsigned bytes

// pairName is what the names of an IDX file of images and of its labels share.
var pairName = strings.NewReplacer("images", "", "image", "", "labels", "", "label", "", "idx1", "", "idx3", "", "idx4", "", ".gz", "", ".", "", "-", "", "_", "")

// readIDX pairs each file of images with its labels.
func (b *builder) readIDX(ctx context.Context, files []source.File) error {
	var pixels, labels []source.File
	for _, f := range files {
		head, err := f.Head(4)
		if err != nil {
			return err
		}
		if head[3] == 1 {
			labels = append(labels, f)
		} else {
			pixels = append(pixels, f)
		}
	}
	key := func(f source.File) string { return pairName.Replace(strings.ToLower(f.Name)) }
	for i, f := range pixels {
		same := func(other source.File) bool { return key(other) == key(f) }
		if j := slices.IndexFunc(pixels[:i], same); j >= 0 {
			return usage.Errorf("%s and %s seem to be the same images; move one away", pixels[j].Path(), f.Path())
		}
		j := slices.IndexFunc(labels, same)
		if j < 0 && len(pixels) == 1 && len(labels) == 1 {
			j = 0
		} else if j < 0 {
			return usage.Errorf("%s has no labels beside it, as train-labels-idx1-ubyte is beside train-images-idx3-ubyte", f.Path())
		}
		if err := b.readPair(ctx, f, labels[j]); err != nil {
			return err
		}
		labels = slices.Delete(labels, j, j+1)
	}
	if len(labels) > 0 {
		return usage.Errorf("%s holds labels, but no file of images goes with it", labels[0].Path())
	}
	return nil
}

func openIDX(f source.File) (in *source.Reader, sizes []uint32, err error) {
	if in, err = f.Open(); err != nil {
		return nil, nil, err
	}
	var magic [4]byte
	if _, err = io.ReadFull(in, magic[:]); err == nil {
		sizes = make([]uint32, magic[3])
		err = binary.Read(in, binary.BigEndian, sizes)
	}
	if err != nil {
		err = f.Damaged(err)
	} else if magic[2] != idxBytes || len(sizes) == 2 {
		err = usage.Errorf("%s is an IDX file of type 0x%02X with %d dimensions; images are bytes (0x08) with 3 or 4", f.Path(), magic[2], len(sizes))
	}
	if err != nil {
		return nil, nil, errors.Join(err, in.Close())
	}
	return in, sizes, nil
}

// readPair allocates by what the files hold, never by the count that they claim.
func (b *builder) readPair(ctx context.Context, pixelFile, labelFile source.File) error {
	pixels, sizes, err := openIDX(pixelFile)
	if err != nil {
		return err
	}
	defer pixels.Close()
	labels, labelSizes, err := openIDX(labelFile)
	if err != nil {
		return err
	}
	defer labels.Close()
	defer b.finished(pixelFile)

	if sizes[0] != labelSizes[0] {
		return usage.Errorf("%s has %d images, but %s has %d labels", pixelFile.Path(), sizes[0], labelFile.Path(), labelSizes[0])
	}
	sizes = append(sizes, 1)
	if err := b.expect(pixelFile, Shape{int(sizes[1]), int(sizes[2]), int(sizes[3])}); err != nil {
		return err
	}
	role := max(pixelFile.Role, labelFile.Role)
	b.startGroup(labelFile.Name, role, labelFile.Size, nil)
	group := b.startGroup(pixelFile.Name, role, pixelFile.Size, nil)
	image, label := make([]byte, b.Shape.Size()), make([]byte, 1)
	for range sizes[0] {
		if _, err := io.ReadFull(pixels, image); err != nil {
			return pixelFile.Damaged(err)
		}
		if _, err := io.ReadFull(labels, label); err != nil {
			return labelFile.Damaged(err)
		}
		class := slices.IndexFunc(group.Classes, func(c Class) bool { return c.Number == int(label[0]) })
		if class < 0 {
			class = len(group.Classes)
			group.Classes = append(group.Classes, Class{strconv.Itoa(int(label[0])), int(label[0])})
		}
		if err := errors.Join(b.add(image, class), ctx.Err()); err != nil {
			return err
		}
	}
	return errors.Join(expectEnd(pixels, pixelFile), expectEnd(labels, labelFile))
}

// expectEnd also makes gzip check its sum.
func expectEnd(in io.Reader, f source.File) error {
	if n, err := io.CopyN(io.Discard, in, 1); n > 0 {
		return usage.Errorf("%s holds more than its header says", f.Path())
	} else if !errors.Is(err, io.EOF) {
		return f.Damaged(err)
	}
	return nil
}

package images

import (
	"context"
	"errors"
	"io"

	"thalweg/data/internal/source"
	"thalweg/internal/usage"
)

// A CIFAR-10 record is a label, then a red, a green and a blue plane.
const (
	cifarClasses = 10
	cifarPlane   = 32 * 32
	cifarRecord  = 1 + 3*cifarPlane
)

func cifarNames() []Class {
	var classes []Class
	for i, name := range [cifarClasses]string{"airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"} {
		classes = append(classes, Class{name, i})
	}
	return classes
}

func (b *builder) readCIFAR(ctx context.Context, f source.File) error {
	if err := b.expect(f, Shape{32, 32, 3}); err != nil {
		return err
	}
	in, err := f.Open()
	if err != nil {
		return err
	}
	defer in.Close()
	defer b.finished(f)

	group := b.startGroup(f.Name, f.Role, f.Size, cifarNames())
	var record [cifarRecord]byte
	var pixels [3 * cifarPlane]byte
	for ctx.Err() == nil {
		_, err := io.ReadFull(in, record[:])
		switch {
		case errors.Is(err, io.EOF) && group.Count > 0:
			return nil
		case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
			return usage.Errorf("%s is cut short in record %d: a CIFAR-10 batch holds records of %d bytes", f.Path(), group.Count+1, cifarRecord)
		case err != nil:
			return f.Damaged(err)
		case record[0] >= cifarClasses:
			return usage.Errorf("%s is not a CIFAR-10 batch: record %d has the label %d", f.Path(), group.Count+1, record[0])
		}
		for i := range cifarPlane {
			pixels[3*i], pixels[3*i+1], pixels[3*i+2] = record[1+i], record[1+cifarPlane+i], record[1+2*cifarPlane+i]
		}
		if err := b.add(pixels[:], int(record[0])); err != nil {
			return err
		}
	}
	return ctx.Err()
}

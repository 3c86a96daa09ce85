package images

import (
	"bytes"
	"cmp"
	"context"
	"image"
	"image/color"
	_ "image/jpeg" // for image.Decode
	_ "image/png"  // for image.Decode
	"io"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"thalweg/data/internal/source"
	"thalweg/internal/usage"
)

// blockBytes bounds the decoded pixels that wait to be written.
const blockBytes = 8 << 20

// readPictures decodes blocks of pictures in parallel, and adds them in order.
func (b *builder) readPictures(ctx context.Context, files []source.File, colour bool) error {
	pictures, err := b.classify(files)
	if err != nil || len(pictures) == 0 {
		return err
	}
	shape, err := shapeOf(ctx, pictures, colour || b.Shape[2] == 3)
	if err == nil {
		err = b.expect(pictures[0].File, shape)
	}
	if err != nil {
		return err
	}

	size, workers := shape.Size(), runtime.GOMAXPROCS(0)
	perBlock := min(len(pictures), max(workers, blockBytes/size))
	pixels, errs := make([]byte, perBlock*size), make([]error, perBlock)
	classes := map[string]int{}
	for block := range slices.Chunk(pictures, perBlock) {
		var next atomic.Int64
		var running sync.WaitGroup
		for range workers {
			running.Go(func() {
				var content bytes.Buffer
				for i := int(next.Add(1)) - 1; i < len(block) && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
					errs[i] = b.decode(block[i].File, &content, pixels[i*size:][:size])
				}
			})
		}
		running.Wait()
		if err := cmp.Or(ctx.Err(), cmp.Or(errs...)); err != nil {
			return err
		}
		for i, p := range block {
			if err := b.addPicture(p, pixels[i*size:][:size], classes); err != nil {
				return err
			}
		}
	}
	return nil
}

// shapeOf returns the first picture's size, with one channel if all are grey.
func shapeOf(ctx context.Context, pictures []picture, colour bool) (Shape, error) {
	var shape Shape
	var content bytes.Buffer
	for i, p := range pictures {
		config, err := load(p.File, &content)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return shape, err
		}
		if i == 0 {
			shape = Shape{config.Height, config.Width, 1}
		}
		if colour || config.ColorModel != color.GrayModel && config.ColorModel != color.Gray16Model {
			shape[2] = 3
			break
		}
	}
	return shape, nil
}

// load reads a file into content, and its header.
func load(f source.File, content *bytes.Buffer) (image.Config, error) {
	const largest = 16 * MaxPixels // bytes
	in, err := f.Open()
	if err != nil {
		return image.Config{}, err
	}
	defer in.Close()
	content.Reset()
	if _, err := content.ReadFrom(io.LimitReader(in, largest)); err != nil {
		return image.Config{}, f.Damaged(err)
	}
	config, _, err := image.DecodeConfig(bytes.NewBuffer(content.Bytes()))
	if err != nil {
		return config, usage.Errorf("%s is not a readable PNG or JPEG image (%w); move it away", f.Path(), err)
	}
	return config, nil
}

func (b *builder) decode(f source.File, content *bytes.Buffer, pixels []byte) error {
	config, err := load(f, content)
	if err == nil {
		err = b.check(f, Shape{config.Height, config.Width, b.Shape[2]})
	}
	if err != nil {
		return err
	}
	decoded, _, err := image.Decode(content)
	if err != nil {
		return f.Damaged(err)
	}
	at, channels := colourAt(decoded), b.Shape[2]
	for y := range config.Height {
		for x := range config.Width {
			if red, green, blue := at(x, y); channels == 1 {
				pixels[0] = red
			} else {
				pixels[0], pixels[1], pixels[2] = red, green, blue
			}
			pixels = pixels[channels:]
		}
	}
	return nil
}

// colourAt returns a reader of pixels that ignores transparency, as Pillow does.
// The common kinds of image avoid At, which allocates.
func colourAt(decoded image.Image) func(x, y int) (red, green, blue byte) {
	switch m := decoded.(type) {
	case *image.YCbCr:
		return func(x, y int) (byte, byte, byte) {
			c := m.COffset(x, y)
			return color.YCbCrToRGB(m.Y[m.YOffset(x, y)], m.Cb[c], m.Cr[c])
		}
	case *image.Gray:
		return func(x, y int) (byte, byte, byte) { v := m.GrayAt(x, y).Y; return v, v, v }
	case *image.RGBA:
		return func(x, y int) (byte, byte, byte) { c := m.RGBAAt(x, y); return c.R, c.G, c.B }
	case *image.NRGBA:
		return func(x, y int) (byte, byte, byte) { c := m.NRGBAAt(x, y); return c.R, c.G, c.B }
	}
	return func(x, y int) (byte, byte, byte) {
		c, _ := color.NRGBAModel.Convert(decoded.At(x, y)).(color.NRGBA)
		return c.R, c.G, c.B
	}
}

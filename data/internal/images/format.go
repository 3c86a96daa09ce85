package images

import (
	"strings"

	"thalweg/data/internal/source"
)

// A Format is a way to save images.
type Format int

// The formats.
const (
	None    Format = iota
	Picture        // PNG or JPEG
	IDX
	CIFAR
)

// Sniff judges a file by its extension and its first bytes.
func Sniff(ext, head string) Format {
	switch {
	case isPicture(ext) || strings.HasPrefix(head, "\x89PNG") || strings.HasPrefix(head, "\xff\xd8\xff"):
		return Picture
	case ext == ".bin" && head != "" && head[0] < cifarClasses && !isIDX(head):
		return CIFAR
	case isIDX(head):
		return IDX
	}
	return None
}

func isPicture(ext string) bool { return ext == ".png" || ext == ".jpg" || ext == ".jpeg" }

func isIDX(head string) bool {
	return len(head) >= 4 && head[:2] == "\x00\x00" && head[2] >= idxBytes && head[2] <= 0x0e && head[3] >= 1 && head[3] <= 4
}

func formatOf(f source.File) (Format, error) {
	if isPicture(f.Ext()) {
		return Picture, nil
	}
	head, err := f.Head(8)
	if format := Sniff(f.Ext(), head); format != None || f.Ext() != ".bin" {
		return format, err
	}
	return CIFAR, err // whose reader says what is wrong
}

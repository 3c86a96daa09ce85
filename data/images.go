package data

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"thalweg/data/internal/cache"
	"thalweg/data/internal/images"
	"thalweg/data/internal/source"
	"thalweg/internal/usage"
)

const imagesKind = "images" // of cache entry

// withLabels adds its labels to an IDX file of images that is given alone.
func withLabels(files []source.File) ([]source.File, error) {
	if len(files) != 1 || files[0].Name != "" {
		return files, nil
	}
	dir, name := filepath.Split(files[0].Root)
	labelName := strings.NewReplacer("images", "labels", "idx3", "idx1", "idx4", "idx1").Replace(name)
	if head, err := files[0].Head(8); err != nil || labelName == name || images.Sniff("", head) != images.IDX {
		return files, err
	}
	labels, err := source.List(filepath.Join(dir, labelName))
	if err != nil || len(labels) != 1 {
		return nil, usage.Errorf("%s needs its labels beside it, in %s", files[0].Root, labelName)
	}
	files[0].Root, files[0].Name = dir, name
	labels[0].Root, labels[0].Name = dir, labelName
	return append(files, labels[0]), nil
}

// store maps the decoded images of some files, decoding them first if need be.
func (o *opening) store(ctx context.Context, name string, files []source.File, colour bool) (store *images.Store, err error) {
	snapshot, err := source.Snap(ctx, o.cache, files)
	if err != nil {
		return nil, err
	}
	get := func(colour bool) error {
		return o.cache.Get(ctx, cache.Key(imagesKind, images.Version, snapshot.Digest, colour), func(dir string) error {
			scratch, err := os.MkdirTemp(dir, "scratch")
			if err != nil {
				return err
			}
			defer os.RemoveAll(scratch)
			expanded, err := source.Expand(ctx, files, scratch)
			if err != nil {
				return err
			}
			return errors.Join(images.Build(ctx, dir, name, expanded, colour, o.cache.Log), snapshot.Check())
		}, func(dir string) (err error) {
			if store, err = images.Open(dir); err == nil {
				o.out.stores = append(o.out.stores, store)
			}
			return err
		})
	}
	if err = get(false); err == nil && colour && store.Shape[2] == 1 {
		err = get(true)
	}
	return store, err
}

// A shelf is a store, and the use of each of its groups.
type shelf struct {
	*images.Store
	root string
	use  func(images.Group) Use
}

func (o *opening) readImages(ctx context.Context, files, val []source.File) error {
	store, err := o.store(ctx, o.Data, files, o.Encoding != nil && o.Encoding.Shape[2] == 3)
	if err != nil {
		return err
	}
	var roles []source.Role
	for _, g := range store.Groups {
		roles = append(roles, g.Role)
	}
	uses, valUse, err := o.uses(Images, roles)
	if err != nil {
		return err
	}
	if err := o.takeImages(shelf{store, files[0].Root, func(g images.Group) Use { return uses[g.Role] }}); err != nil || val == nil {
		return err
	}
	if store, err = o.store(ctx, o.Val, val, o.out.Shape[2] == 3); err != nil {
		return err
	}
	return o.takeImages(shelf{store, val[0].Root, func(g images.Group) Use {
		if g.Role == source.Ignored {
			return PassedOver
		}
		return valUse
	}})
}

// takeImages makes splits of the images on a shelf. The first shelf teaches the encoding.
func (o *opening) takeImages(s shelf) error {
	rows := map[Use][]int32{}
	var classes []string
	for _, g := range s.Groups {
		use := s.use(g)
		o.out.Files = append(o.out.Files, File{filepath.Join(s.root, filepath.FromSlash(g.Name)), use, g.Bytes})
		for i := range g.Count {
			rows[use] = append(rows[use], int32(g.First+i))
		}
		for _, class := range g.Classes {
			if use == ForTraining || use == ForBoth {
				classes = append(classes, class.Name)
			}
		}
	}
	if both := rows[ForBoth]; both != nil {
		held, err := o.share(len(both))
		if err != nil {
			return err
		}
		for i, row := range both {
			use := ForTraining
			if held[i] {
				use = ForValidation
			}
			rows[use] = append(rows[use], row)
		}
	}

	if o.out.Encoding == nil {
		o.out.Encoding = &Encoding{Format: encodingFormat, Kind: Images, Shape: slices.Clone(s.Shape[:])}
		o.out.Mean, o.out.Deviation = s.Statistics(rows[ForTraining])
		if err := o.out.setClasses(classes, o.Data); err != nil {
			return err
		}
	}
	if want := images.Shape(o.out.Shape); s.Shape != want {
		return usage.Errorf("the images of %s are %s, but the training images are %s (height x width x channels)", filepath.Join(s.root, s.Groups[len(s.Groups)-1].Name), s.Shape, want)
	}
	labels, err := o.labelImages(s)
	for _, use := range []Use{ForTraining, ForValidation, ForTest} {
		if err != nil || rows[use] == nil {
			continue
		}
		e := &Examples{encoding: o.out.Encoding, pixels: s.Pixels, rows: rows[use], digest: s.SHA256, labels: make([]int32, len(rows[use]))}
		for i, row := range e.rows {
			e.labels[i] = labels[row]
		}
		*o.out.split(use) = e
	}
	return err
}

// labelImages matches classes by name. A CIFAR-10 class also answers to its number.
func (o *opening) labelImages(s shelf) ([]int32, error) {
	known := o.out.labels()
	labels := make([]int32, len(s.Labels))
	for _, g := range s.Groups {
		for i := g.First; i < g.First+g.Count && s.use(g) != HeldOut; i++ {
			class := g.Classes[s.Labels[i]]
			label, ok := known[class.Name]
			if !ok && class.Number >= 0 {
				label, ok = known[strconv.Itoa(class.Number)]
			}
			if !ok {
				return nil, usage.Errorf("%s: %s", filepath.Join(s.root, g.Name), o.out.unseenClass(class.Name))
			}
			labels[i] = label
		}
	}
	return labels, nil
}

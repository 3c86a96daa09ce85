package source

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"thalweg/internal/usage"
)

// Expand replaces each tar archive by its members, as if it were a folder.
// Their bytes go into one file an archive in scratch, so a member's name never
// reaches the file system. The caller removes scratch when it has read them.
func Expand(ctx context.Context, files []File, scratch string) ([]File, error) {
	var expanded []File
	for _, f := range files {
		if !f.isArchive() {
			expanded = append(expanded, f)
			continue
		}
		store, err := os.CreateTemp(scratch, "archive")
		if err != nil {
			return nil, err
		}
		members, err := unpack(ctx, f, store)
		if err = errors.Join(err, store.Close()); err != nil {
			return nil, err
		}
		expanded = append(expanded, placeBelow(f, members)...)
	}
	return expanded, nil
}

func (f File) isArchive() bool { return f.Role != Ignored && (f.Ext() == ".tar" || f.Ext() == ".tgz") }

// Glance returns the name, the extension and the first n bytes of the file or,
// if it is an archive, of its first member that holds data.
func (f File) Glance(n int64) (name, ext, head string, err error) {
	if !f.isArchive() {
		head, err = f.Head(n)
		return f.Path(), f.Ext(), head, err
	}
	in, err := f.Open()
	if err != nil {
		return "", "", "", err
	}
	defer in.Close()
	for archive := tar.NewReader(in); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return f.Path(), "", "", nil
		} else if err != nil {
			return "", "", "", f.Damaged(err)
		}
		member := File{Root: f.Path(), Name: path.Clean(header.Name)}
		if header.Typeflag != tar.TypeReg || RoleOf(member.Name) == Ignored {
			continue
		}
		var content []byte
		unpacked, err := gunzip(bufio.NewReader(archive))
		if err == nil {
			content, err = io.ReadAll(io.LimitReader(unpacked, n))
		}
		if err != nil {
			return "", "", "", f.Damaged(err)
		}
		return member.Path(), member.Ext(), string(content), nil
	}
}

func unpack(ctx context.Context, archive File, store *os.File) ([]File, error) {
	in, err := archive.Open()
	if err != nil {
		return nil, err
	}
	defer in.Close()

	var members []File
	var offset int64
	// Hiding the file's ReadFrom keeps small members from bypassing the buffer.
	out := bufio.NewWriterSize(struct{ io.Writer }{store}, 256<<10)
	for reader := tar.NewReader(in); ctx.Err() == nil; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			if _, err = io.Copy(io.Discard, in); err == nil { // gzip's checksum comes last
				return members, out.Flush()
			}
		}
		if err != nil {
			return nil, archive.Damaged(err)
		}
		name := path.Clean(header.Name)
		switch {
		case !fs.ValidPath(name):
			return nil, usage.Errorf("%s: the member %q points outside the archive", archive.Path(), header.Name)
		case header.Typeflag == tar.TypeDir || header.Typeflag == tar.TypeXGlobalHeader:
			continue
		case header.Typeflag != tar.TypeReg && RoleOf(name) != Ignored:
			return nil, usage.Errorf("%s: the member %q is a link or a special file; pack it with tar --dereference --hard-dereference", archive.Path(), header.Name)
		}
		size, err := out.ReadFrom(reader)
		if errors.As(err, new(*fs.PathError)) {
			return nil, err // the disk's fault, not the archive's
		} else if err != nil {
			return nil, archive.Damaged(err)
		}
		members = append(members, File{Name: name, Size: size, disk: store.Name(), offset: offset})
		offset += size
	}
	return nil, ctx.Err()
}

// placeBelow orders and judges members as List would. If the archive is the
// data path, folders that wrap all its members stand for that path, so their
// names say nothing of roles.
func placeBelow(archive File, members []File) []File {
	// Of two members with one name, tar keeps the later.
	slices.Reverse(members)
	slices.SortStableFunc(members, func(a, b File) int {
		return compareNames(a.Name, b.Name)
	})
	members = slices.CompactFunc(members, func(a, b File) bool { return a.Name == b.Name })

	wrappers := 0
	if archive.Name == "" {
		wrappers = commonDepth(members)
	}
	for i := range members {
		m := &members[i]
		role := RoleOf(m.Name)
		if role != Ignored {
			role = RoleOf(path.Join(strings.Split(m.Name, "/")[wrappers:]...))
		}
		m.wrappers = wrappers
		m.Root, m.Name, m.Role = archive.Root, path.Join(archive.Name, m.Name), max(archive.Role, role)
	}
	return members
}

// compareNames orders paths element by element, so a slash comes before any character.
func compareNames(a, b string) int {
	for a != "" && b != "" {
		var x, y string
		x, a, _ = strings.Cut(a, "/")
		y, b, _ = strings.Cut(b, "/")
		if x != y {
			return strings.Compare(x, y)
		}
	}
	return strings.Compare(a, b)
}

// commonDepth returns how many leading elements the names of all data files share.
func commonDepth(members []File) int {
	var common []string
	for _, m := range members {
		if RoleOf(m.Name) == Ignored {
			continue
		}
		elements := strings.Split(m.Name, "/")
		if common == nil {
			common = elements
		}
		for len(common) > len(elements) || !slices.Equal(common, elements[:len(common)]) {
			common = common[:len(common)-1]
		}
	}
	return len(common)
}

package data

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"thalweg/data/internal/source"
	"thalweg/data/internal/table"
	"thalweg/data/internal/text"
	"thalweg/internal/usage"
)

// readTables keeps nothing in the cache: a table is parsed each time it is opened.
func (o *opening) readTables(ctx context.Context, files, val []source.File) error {
	scratch, err := os.MkdirTemp("", "thalweg")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if files, err = source.Expand(ctx, files, scratch); err != nil {
		return err
	}
	if val, err = source.Expand(ctx, val, scratch); err != nil {
		return err
	}
	var roles []source.Role
	for _, f := range files {
		roles = append(roles, f.Role)
	}
	uses, valUse, err := o.uses(Table, roles)
	if err != nil {
		return err
	}

	options := table.Options{Target: o.Target, NoTarget: o.Task == Generate, Standardize: o.Standardize}
	if o.set != nil {
		options.Names, options.Standardize = o.set.columns, true
	}
	parts := map[Use][]table.Part{}
	expected := table.Expectation{Names: []string{o.Target, o.Raw}}
	if o.Encoding != nil {
		expected = o.Encoding.Schema.Expectation()
	}
	// Training files come first, since the first file says what to expect of the others.
	slices.SortStableFunc(files, func(a, b source.File) int { return cmp.Compare(a.Role, b.Role) })
	for i, f := range slices.Concat(files, val) {
		use := uses[f.Role]
		if i >= len(files) && use != PassedOver {
			use = valUse
		}
		if use == HeldOut || use == PassedOver {
			o.out.Files = append(o.out.Files, File{Path: f.Path(), Use: use})
			continue
		}
		parsed, err := readTable(f, expected)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		if !expected.Settled {
			expected = parsed.Expectation()
		}
		o.out.Files, o.out.Notes = append(o.out.Files, File{f.Path(), use, f.Size}), append(o.out.Notes, parsed.Notes...)
		options.Files, parts[use] = append(options.Files, parsed), append(parts[use], parsed.Whole())
	}
	if err := o.shareRows(parts); err != nil {
		return err
	}
	return o.encodeTables(parts, options)
}

func readTable(f source.File, expected table.Expectation) (*table.File, error) {
	in, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer in.Close()
	var content strings.Builder
	content.Grow(int(f.Size))
	if _, err := io.Copy(&content, text.Decode(in)); errors.As(err, new(*text.SyntaxError)) {
		return nil, usage.Errorf("%s:%w", f.Path(), err)
	} else if err != nil {
		return nil, f.Damaged(err)
	}
	return table.Read(f.Path(), content.String(), expected)
}

// shareRows divides the parts that serve both training and validation.
func (o *opening) shareRows(parts map[Use][]table.Part) error {
	total := 0
	for _, p := range parts[ForBoth] {
		total += len(p.Rows)
	}
	if total == 0 {
		return nil
	}
	held, err := o.share(total)
	if err != nil {
		return err
	}
	for _, p := range parts[ForBoth] {
		train, val := table.Part{File: p.File}, table.Part{File: p.File}
		for _, row := range p.Rows {
			if held[row] {
				val.Rows = append(val.Rows, row)
			} else {
				train.Rows = append(train.Rows, row)
			}
		}
		held = held[len(p.Rows):]
		parts[ForTraining], parts[ForValidation] = append(parts[ForTraining], train), append(parts[ForValidation], val)
	}
	return nil
}

func (o *opening) encodeTables(parts map[Use][]table.Part, options table.Options) (err error) {
	d := o.out
	uses := []Use{ForTraining, ForValidation, ForTest}
	rows := map[Use]*table.Rows{}
	if d.Encoding == nil {
		d.Encoding = &Encoding{Format: encodingFormat, Kind: Table}
		if d.Schema, rows[ForTraining], err = table.Learn(parts[ForTraining], o.Raw, options); err != nil {
			return err
		}
		d.Shape = []int{d.Schema.Width}
	}
	for _, use := range uses {
		if rows[use] == nil && parts[use] != nil {
			if rows[use], err = d.Schema.Encode(parts[use], o.Raw); err != nil {
				return err
			}
		}
	}
	if o.Encoding == nil && o.Task == Classify {
		targets := rows[ForTraining].Targets
		if parts[ForBoth] != nil { // a rare class may fall wholly into the share
			targets = slices.Concat(targets, rows[ForValidation].Targets)
		}
		if err := o.learnClasses(targets); err != nil {
			return err
		}
	}
	for _, use := range uses {
		if rows[use] == nil {
			continue
		}
		if *d.split(use), err = d.tableExamples(rows[use]); err != nil {
			return err
		}
		for _, note := range rows[use].Notes {
			if use != ForTraining {
				note = string(use) + " split: " + note
			}
			d.Notes = append(d.Notes, note)
		}
	}
	return nil
}

// learnClasses refuses targets that look like measurements or names.
func (o *opening) learnClasses(targets []table.Target) error {
	var names []string
	seen, fractional := map[string]bool{}, false
	for _, t := range targets {
		if name := t.Class(); !seen[name] {
			seen[name], names = true, append(names, strings.Clone(name))
			fractional = fractional || t.Value != math.Trunc(t.Value) && !math.IsNaN(t.Value)
		}
	}
	if n := len(names); n > 20 && (fractional || 2*n > len(targets)) || fractional && n > 2 && 2*n > len(targets) {
		return usage.Errorf("%s: the target %q has %d different values in %d rows, so they are no classes; predict a number with --model tanh-net (train solve: --loss squared), or choose another column with --target",
			o.Data, o.out.Schema.Target(), n, len(targets))
	}
	return o.out.setClasses(names, o.Data)
}

func (e *Encoding) tableExamples(rows *table.Rows) (*Examples, error) {
	matrix := rows.X // a copy, so that the parsed files can be freed
	examples := &Examples{encoding: e, matrix: &matrix, raw: rows.Raw}
	known := e.labels()
	for _, t := range rows.Targets {
		if e.Task() == Classify {
			label, ok := known[t.Class()]
			if !ok {
				return nil, t.Errorf("%s", e.unseenClass(t.Class()))
			}
			examples.labels = append(examples.labels, label)
		} else if examples.targets = append(examples.targets, t.Value); math.IsNaN(t.Value) {
			return nil, t.Errorf("the target %q is %.40q, but this model predicts a number; classify with --model logreg or mlp (train solve: --loss logistic), or choose another column with --target",
				e.Schema.Target(), t.Text)
		}
	}
	return examples, nil
}

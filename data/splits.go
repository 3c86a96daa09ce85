package data

import (
	"context"
	"errors"
	"slices"

	"thalweg/data/internal/progress"
	"thalweg/data/internal/source"
	"thalweg/data/internal/text"
	"thalweg/internal/usage"
)

// splits is text whose every input has been given its use.
type splits struct {
	*request
	snapshots []source.Snapshot
	inputs    []input
	share     *text.Share // nil if whole files are held out
	measured  bool        // the inputs' Bytes are known
	reader    text.Reader
}

// divide decides what is trained on and what validates. Validation takes the
// first that there is of: the --val path, files named as validation, files named
// as test (unless there is a Holdout), and a seeded share.
func (s *splits) divide(ctx context.Context) error {
	has := func(role source.Role) bool {
		return slices.ContainsFunc(s.inputs, func(in input) bool { return in.role == role && !in.InVal })
	}
	uses := map[source.Role]Use{source.Train: ForTraining, source.Validation: HeldOut, source.Test: HeldOut}
	if s.Holdout > 0 {
		uses[source.Test] = ForTest
	}
	switch {
	case s.evaluation && s.Holdout > 0:
		uses = map[source.Role]Use{source.Train: HeldOut, source.Validation: HeldOut, source.Test: ForValidation}
	case s.evaluation && s.set == nil:
		uses = map[source.Role]Use{source.Train: ForValidation, source.Validation: ForValidation, source.Test: ForValidation}
	case s.Val != "":
	case has(source.Validation):
		uses[source.Validation] = ForValidation
	case has(source.Test) && s.Holdout == 0:
		uses[source.Test] = ForValidation
	default:
		uses[source.Train] = ForBoth
	}
	for i := range s.inputs {
		switch in := &s.inputs[i]; {
		case in.role == source.Ignored:
			in.Use = PassedOver
		case in.InVal:
			in.Use = ForValidation
		case uses[in.role] == ForTest:
			in.Use, in.Bytes = ForTest, in.size
		default:
			in.Use = uses[in.role]
		}
	}
	if !s.evaluation && !has(source.Train) && (has(source.Validation) || has(source.Test)) {
		return usage.Errorf("every file in %s is held out by its name; add a training file, or give one file as --data", s.Data)
	}

	err := s.glance(ctx)
	if err == nil && uses[source.Train] == ForBoth {
		s.share, err = text.ChooseShare(func(sink text.Sink) error {
			return s.read(ctx, "reading", map[Use]text.Sink{ForBoth: sink})
		}, s.SplitSeed, s.Holdout)
		s.measured = true
	}
	return err
}

// glance reads the start of each file of a large corpus, so that a stray one
// fails at once and not when its turn comes.
func (s *splits) glance(ctx context.Context) error {
	var total int64
	for _, in := range s.inputs {
		total += in.size
	}
	enough := errors.New("enough")
	for _, in := range s.inputs {
		if total < progress.Long || in.Use == HeldOut || in.Use == PassedOver {
			continue
		}
		err := s.readInput(ctx, &in, func([]byte, bool) error { return enough }, func(int64) {})
		if err != nil && !errors.Is(err, enough) {
			return err
		}
	}
	return nil
}

// measure reads all the text once, so that a bad file fails before anything is learned.
func (s *splits) measure(ctx context.Context) error {
	if !s.measured {
		if err := s.read(ctx, "reading", s.sinks(discard, discard)); err != nil {
			return err
		}
		s.measured = true
	}
	return s.checkNotEmpty()
}

func discard([]byte, bool) error { return nil }

// sinks routes each use of a file. Without a sink for validation, its files stay closed.
func (s *splits) sinks(train, validation text.Sink) map[Use]text.Sink {
	if s.share == nil {
		return map[Use]text.Sink{ForTraining: train, ForValidation: validation}
	}
	if validation == nil {
		validation = discard
	}
	return map[Use]text.Sink{ForBoth: s.share.Divide(train, validation)}
}

// read sends the documents of every input to the sink for its use, if there is one.
func (s *splits) read(ctx context.Context, verb string, sinks map[Use]text.Sink) error {
	var total, done int64
	for _, in := range s.inputs {
		if sinks[in.Use] != nil {
			total += in.size
		}
	}
	meter := progress.StartIfLong(s.cache.Log, verb+" "+s.name(), total)
	defer meter.Stop()

	for i := range s.inputs {
		in := &s.inputs[i]
		if sink := sinks[in.Use]; sink != nil {
			if err := s.readInput(ctx, in, sink, func(position int64) { meter.Set(done + position) }); err != nil {
				return err
			}
			done += in.size
		}
	}
	for _, snapshot := range s.snapshots {
		if err := snapshot.Check(); err != nil {
			return err
		}
	}
	return nil
}

func (s *splits) readInput(ctx context.Context, in *input, sink text.Sink, report func(position int64)) error {
	file, err := in.open()
	if err != nil {
		return err
	}
	defer file.Close()

	in.Bytes = 0
	var nextReport int64
	err = s.reader.Read(file, in.ext, func(piece []byte, last bool) error {
		if in.Bytes >= nextReport {
			nextReport += 1 << 20
			report(file.Position())
			if err := ctx.Err(); err != nil {
				return err
			}
		}
		in.Bytes += int64(len(piece))
		return sink(piece, last)
	})
	switch {
	case errors.As(err, new(*text.SyntaxError)):
		return usage.Errorf("%s:%w", in.path, err)
	case errors.As(err, new(text.ReadError)):
		return usage.Errorf("%s is damaged or cut short: %w", in.path, err)
	}
	return err
}

func (s *splits) bytes(use Use) (total int64) {
	for _, in := range s.inputs {
		if in.Use == use {
			total += in.Bytes
		}
	}
	return total
}

// checkNotEmpty needs the inputs to have been read.
func (s *splits) checkNotEmpty() error {
	if !s.evaluation && s.bytes(ForTraining)+s.bytes(ForBoth) == 0 {
		return usage.Errorf("%s holds no text to train on", s.Data)
	}
	if s.share != nil || s.bytes(ForValidation) > 0 {
		return nil
	}
	path := s.Data
	if s.Val != "" {
		path = s.Val
	} else if i := slices.IndexFunc(s.inputs, func(in input) bool { return in.Use == ForValidation }); i >= 0 {
		path = s.inputs[i].path
	}
	return usage.Errorf("%s holds no text to evaluate on", path)
}

package train

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/internal/usage"
	"thalweg/train/run"
)

// state is what a checkpoint holds beside tensors and files. Batches, rates and
// dropout are functions of the step, and need nothing.
type state struct {
	DataHash       string     `json:"data_hash"`
	FirstLoss      run.Float  `json:"first_loss"`
	ItemsPerSecond run.Float  `json:"items_per_s"`
	Noise          noiseMeans `json:"noise,omitzero"`
}

// The optimizer's vectors are as long as the model, so they are stored in
// pieces that pass through the host one by one. A reader takes any piece size.
const pieceSize = 1 << 20

func pieceName(v *autograd.Variable, offset int) string {
	return fmt.Sprintf("%s@%d", v.Name(), offset)
}

func (n *Network) pieces(host *buffer, vectors []*autograd.Variable) (pieces []run.Tensor) {
	for _, v := range vectors {
		for offset, size := 0, v.Value().Size(); offset < size; offset += pieceSize {
			pieces = append(pieces, n.stored(host, pieceName(v, offset), v, offset, min(pieceSize, size-offset)))
		}
	}
	return pieces
}

func (n *Network) loadPieces(from *run.Checkpoint, v *autograd.Variable) error {
	var host buffer
	for offset := 0; offset < v.Value().Size(); {
		info, ok := from.Optimizer.Info(pieceName(v, offset))
		size := autograd.Shape(info.Shape).Size()
		if !ok && v.Name() == lossScaleName { // The run was in another precision so far.
			return autograd.WriteFloats(n.Device, v, make([]float64, v.Value().Size()))
		}
		if !ok || size == 0 {
			return usage.Errorf("%s lacks the optimizer's state %s: it was trained with another optimizer", from.Dir, v.Name())
		}
		if err := n.load(&host, from.Optimizer, info, v, offset); err != nil {
			return err
		}
		offset += size
	}
	return nil
}

// warmStart is the part of the probe's state that the run uses.
func (s *Session) warmStart() []*autograd.Variable {
	return s.prober.stateAt(s.loop.Step)[:1+count(s.preconditioned())]
}

// save checkpoints the step that the loop is at.
func (s *Session) save() error {
	if s.folder == nil {
		s.savedStep = s.loop.Step
		return nil
	}
	n, f := s.Network, s.task.facts()
	snapshot := run.Snapshot{Step: s.loop.Step, Files: s.checkpointFiles(), State: state{f.hash, run.Float(s.loop.FirstLoss), run.Float(s.itemsPerSecond()), s.noise.stateAt(s.loop.Step)}}
	var host buffer
	for _, p := range n.parts() {
		snapshot.Weights = append(snapshot.Weights, n.stored(&host, p.Name, p.flat, p.Offset, p.Shape...))
	}
	snapshot.Optimizer = n.pieces(&host, s.method.state())
	if s.prober != nil {
		snapshot.Optimizer = append(snapshot.Optimizer, s.prober.network.pieces(&host, s.warmStart())...)
	}
	if err := s.folder.Save(snapshot); err != nil {
		return err
	}
	s.savedStep, s.savedAt = s.loop.Step, time.Now()
	return nil
}

// restore puts the session at a checkpoint, or at step 0 if from is nil.
func (s *Session) restore(from *run.Checkpoint) error {
	n := s.Network
	if from == nil {
		var host buffer
		for _, v := range s.method.state() {
			// Before the first update it is zero already, and its memory is not touched yet.
			for offset, size := 0, v.Value().Size(); offset < size && s.loop.Step > 0; offset += pieceSize {
				if err := n.Device.Write(v, offset, host.tensor(tensor.Float32, min(pieceSize, size-offset))); err != nil {
					return err
				}
			}
		}
		s.loop.Step, s.savedStep = 0, -1
		return s.task.initialize(n)
	}

	var stored state
	if err := from.State(&stored); err != nil {
		return err
	}
	if stored.DataHash != s.task.facts().hash {
		return s.dataChanged()
	}
	if err := n.Load(from.Weights); err != nil {
		return fmt.Errorf("%s: %w", from.Dir, err)
	}
	for _, v := range s.method.state() {
		if err := n.loadPieces(from, v); err != nil {
			return err
		}
	}
	if p := s.prober; p != nil {
		p.probed = -1
		for _, v := range p.State() {
			if _, stored := from.Optimizer.Info(pieceName(v, 0)); !stored {
				continue // The probe starts cold.
			}
			if err := p.network.loadPieces(from, v); err != nil {
				return err
			}
		}
	}
	s.noise.restore(stored.Noise)
	s.loop.Step, s.savedStep = from.Step, from.Step
	s.loop.FirstLoss, s.speed = float64(stored.FirstLoss), float64(stored.ItemsPerSecond)
	return nil
}

func (s *Session) dataChanged() error {
	difference := "the files have changed since"
	if was, now := s.earlier.spell("Data"), s.stored().spell("Data"); was != now {
		difference = fmt.Sprintf("was %s, now %s", was, now)
	}
	return usage.Errorf("%s was trained on other data (%s): give the same data to continue it, or start a new run from its weights with --init",
		*s.Settings.Out, difference)
}

// salvage names the tensor at fault, and goes back to the last good weights and saves them.
//
// If the weights still do well on the batch before, the batch was at fault and
// they are the ones. Otherwise the last update spoilt them. No copy of the
// earlier ones is kept, since a run can be replayed exactly.
func (s *Session) salvage(ctx context.Context, d *Divergence) (err error) {
	flats := []*autograd.Variable{s.Network.Weights}
	if s.Learner != nil {
		flats = append(flats, s.Learner.Gradient)
	}
	if d.Tensor, d.Trouble, err = s.Network.blame(flats...); err != nil {
		return err
	}
	s.speed, s.loop.Busy = s.itemsPerSecond(), 0
	good := d.Trouble != weightsNotFinite
	if good && d.Step > 0 {
		loss, gradNorm, err := s.method.Measure(context.WithoutCancel(ctx), d.Step-1)
		if err != nil {
			return err
		}
		good = s.loop.sound(loss, gradNorm)
	}
	if !good {
		if d.Step == 0 || s.savedStep == d.Step {
			return nil
		}
		if err := s.replay(ctx, d.Step-1); err != nil {
			s.console.Printf("warning: the weights of step %d could not be recovered: %v", d.Step-1, err)
			return nil
		}
	}
	return s.save()
}

// replay trains again from the last checkpoint up to a step, without logging.
func (s *Session) replay(ctx context.Context, until int) (err error) {
	var from *run.Checkpoint
	if s.folder != nil && s.savedStep >= 0 {
		if from, err = s.folder.Checkpoint(); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, from.Close()) }()
	}
	speed := s.speed
	defer func() { s.speed, s.loop.Busy = speed, 0 }()
	if err := s.restore(from); err != nil {
		return err
	}
	s.console.Printf("The update of step %d spoilt the weights. Replaying from step %d to recover them.", until, s.loop.Step)
	meter := s.console.Meter("replaying step", until)
	defer meter.Close()
	s.loop.Hooks = []Hook{{"progress", func(_ context.Context, step *Step) error {
		if step.Index > 0 && meter.Due() {
			meter.Show(step.Index, "")
		}
		return nil
	}}}
	return s.loop.Run(ctx, until)
}

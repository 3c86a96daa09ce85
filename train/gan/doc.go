// Package gan trains a [models.GAN] by the methods of package saddle, draws rows
// from it, and judges them.
//
// The discriminator lowers its cross-entropy, and the generator lowers that of its
// own rows against the label "real". A [Trainer] is a step for package train's
// loop, which is what "train --model gan" runs. A loss says little about a game,
// so a run is judged by the [EnergyDistance] between generated rows and real ones.
package gan

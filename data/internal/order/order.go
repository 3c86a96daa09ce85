// Package order shuffles the items of a data set without storing the shuffle.
package order

import "math/bits"

// Mix hashes a seed and a number into a new seed. It is SplitMix64's output
// function. Changing it would change the batches of every stored run.
func Mix(seed, n uint64) uint64 {
	x := seed + (n+1)*0x9E3779B97F4A7C15
	x = (x ^ x>>30) * 0xBF58476D1CE4E5B9
	x = (x ^ x>>27) * 0x94D049BB133111EB
	return x ^ x>>31
}

// Epochs is an endless sequence of the items 0 to Items-1, in which each epoch
// holds every item once, in an order of its own.
type Epochs struct {
	Items int64
	Seed  uint64
}

// At returns the item at a position in the sequence, and a seed for whatever
// else is to differ from epoch to epoch.
func (e Epochs) At(position int64) (item int64, epochSeed uint64) {
	epochSeed = Mix(Mix(e.Seed, 0), uint64(position/e.Items))
	return int64(permute(uint64(position%e.Items), uint64(e.Items), epochSeed)), epochSeed
}

// permute is a Feistel network on the next power of four, applied again while
// its result is n or more (Black and Rogaway's cycle walking).
func permute(x, n, key uint64) uint64 {
	const rounds = 8
	half := max(2, (bits.Len64(n-1)+1)/2) // narrower halves shuffle unevenly
	mask := uint64(1)<<half - 1
	for {
		left, right := x>>half, x&mask
		for round := range uint64(rounds) {
			left, right = right, left^Mix(key, right*rounds+round)&mask
		}
		if x = left<<half | right; x < n {
			return x
		}
	}
}

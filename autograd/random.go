package autograd

// HashBits is the width of the keys that Hash takes and gives. It is what a
// float32 holds in its fraction, so every precision draws the same numbers.
const HashBits = 23

// Hash computes h = key*HashKeyFactor ^ counter in 32 bits. Each of HashRounds
// then sets h = (h ^ h>>Shift) * Factor. The result is the top HashBits of h.
const HashKeyFactor = 0x9e3779b1

// HashRounds are the mixing rounds of Hash, for back ends to generate code from.
var HashRounds = [2]struct{ Shift, Factor uint32 }{{16, 0x7feb352d}, {15, 0x846ca68b}}

func hash(key, counter uint32) uint32 {
	h := key*HashKeyFactor ^ counter
	for _, round := range HashRounds {
		h = (h ^ h>>round.Shift) * round.Factor
	}
	return h >> (32 - HashBits)
}

// Hash derives a new key from the key x and a counter. All three are whole
// numbers below 2^HashBits. Randomness is a function of keys, so it needs no
// state, and a backward pass draws the same numbers again instead of saving them.
func (x *Value) Hash(counter *Value) *Value { return pointwise(Hash, x, counter) }

// Split derives n keys from each key in x, along a new last axis.
func (x *Value) Split(n int) *Value {
	return x.Reshape(append(x.shape[:len(x.shape):len(x.shape)], 1)...).Hash(Range(n))
}

// Dropout zeroes each element of x with probability rate, as its own key
// decides, and scales the others to keep the mean.
func (x *Value) Dropout(rate float64, keys *Value) *Value {
	if !(0 <= rate && rate < 1) {
		return invalid([]*Value{x, keys}, "dropout: the rate is %v, and must be at least 0 and less than 1", rate)
	}
	dropped := keys.Less(Const(float64(int(rate * (1 << HashBits)))))
	return dropped.Select(Const(0), x.Scale(1/(1-rate)))
}

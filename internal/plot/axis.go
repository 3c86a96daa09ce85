package plot

import (
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// ruler is an axis whose scale and ends are settled.
type ruler struct {
	log bool
	// The ends, as lengths: see length.
	low, high float64
	Ticks     []tick
}

type tick struct {
	At    float64 // from 0 to 1
	Label string
}

// extent sums up the finite values on an axis.
type extent struct {
	low, high, leastPositive float64
	count, positive          int
	fractional               bool
}

func (e *extent) add(values ...float64) {
	for _, v := range values {
		if !finite(v) {
			continue
		}
		if e.count++; e.count == 1 {
			e.low, e.high, e.leastPositive = v, v, math.Inf(1)
		}
		e.low, e.high, e.fractional = min(e.low, v), max(e.high, v), e.fractional || v != math.Trunc(v)
		if v > 0 {
			e.positive, e.leastPositive = e.positive+1, min(e.leastPositive, v)
		}
	}
}

// wideRatio is the span from which a log axis shows more than a linear one.
const wideRatio = 20

// newRuler fits an axis to its values, with margins at the free ends, as shares of the span.
func newRuler(axis Axis, e extent, below, above float64) ruler {
	if len(axis.Names) > 0 {
		r := ruler{low: -0.5 / shrink, high: (float64(len(axis.Names)) - 0.5) / shrink}
		for i, name := range axis.Names {
			r.mark(float64(i), name)
		}
		return r
	}
	top := e.high
	if axis.Max != nil {
		top = min(top, *axis.Max)
	}
	wide := top >= wideRatio*e.leastPositive && e.count-e.positive <= e.count/50
	r := ruler{log: e.positive > 0 && (axis.Scale == Log || axis.Scale == Auto && wide)}
	if r.log {
		e.low = e.leastPositive
	}
	r.low, r.high = r.length(e.low), r.length(e.high)
	if axis.Min != nil && finite(r.length(*axis.Min)) {
		r.low, below = r.length(*axis.Min), 0
	}
	if axis.Max != nil && finite(r.length(*axis.Max)) {
		r.high, above = r.length(*axis.Max), 0
	}
	span := r.high - r.low
	switch size := max(math.Abs(r.low), math.Abs(r.high)); {
	case r.log && span <= 1e-9:
		r.low, r.high = r.low-0.5, r.low+0.5
	case !r.log && size < 1e-300:
		r.low, r.high = -1.0/shrink, 1.0/shrink
	case !r.log && span <= 1e-12*size:
		r.low, r.high = r.low-size/2, r.low+size/2
	default:
		r.low, r.high = r.low-below*span, r.high+above*span
	}
	if r.log && r.high-r.low >= 0.9 {
		r.logTicks()
	} else {
		r.evenTicks(!e.fractional)
	}
	return r
}

// shrink keeps the span between any two floats, with its margins, finite.
const shrink = 4

// length is a value's place along the axis, before the ends are taken into account.
func (r ruler) length(v float64) float64 {
	if r.log {
		return math.Log10(v)
	}
	return v / shrink
}

func (r ruler) value(length float64) float64 {
	v := length * shrink
	if r.log {
		v = math.Pow(10, length)
	}
	return min(max(v, -math.MaxFloat64), math.MaxFloat64)
}

// place maps the ends to 0 and 1, and a value that the axis cannot show to NaN.
func (r ruler) place(v float64) float64 {
	length := r.length(v)
	if !finite(length) {
		return math.NaN()
	}
	const far = 1e4 // A line towards it looks as it would towards any farther point.
	return min(max((length-r.low)/(r.high-r.low), -far), far)
}

func (r ruler) places(values []float64) []float64 {
	places := make([]float64, len(values))
	for i, v := range values {
		places[i] = r.place(v)
	}
	return places
}

func inside(place float64) bool { return place >= -1e-9 && place <= 1+1e-9 }

func (r *ruler) mark(v float64, label string) {
	if at := r.place(v); inside(at) {
		r.Ticks = append(r.Ticks, tick{at, label})
	}
}

// mostIntervals between ticks still leave room for labels on a phone.
const mostIntervals = 6

// roundUp returns the least of 1, 2 and 5 times a power of ten that is not below v.
func roundUp(v float64) float64 {
	power := math.Pow10(int(math.Floor(math.Log10(v))))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= v {
			return factor * power
		}
	}
	return 10 * power
}

func (r *ruler) evenTicks(whole bool) {
	low, high := r.value(r.low), r.value(r.high)
	step := roundUp(high/mostIntervals - low/mostIntervals)
	if whole {
		step = max(step, 1)
	}
	for i := range mostIntervals + 1 {
		v := (math.Ceil(low/step) + float64(i)) * step
		digits := math.Floor(math.Log10(max(math.Abs(v), step))+1e-9) - math.Floor(math.Log10(step)+1e-9) + 1
		if finite(v) {
			r.mark(v, tickLabel(v, int(digits)))
		}
	}
}

func (r *ruler) logTicks() {
	decades := r.high - r.low
	factors, stride := []float64{1}, max(1, int(roundUp(decades/(mostIntervals+1))))
	if decades < 2.2 {
		factors = []float64{1, 2, 5}
	} else if decades < 3.2 {
		factors = []float64{1, 3}
	}
	for exponent := int(math.Floor(r.low)); float64(exponent) <= r.high+1e-9; exponent++ {
		for _, factor := range factors {
			if v := factor * math.Pow10(exponent); exponent%stride == 0 {
				r.mark(v, tickLabel(v, 1))
			}
		}
	}
}

func tickLabel(v float64, digits int) string {
	if size := math.Abs(v); size >= 1e4 && size < 1e9 && digits <= 4 {
		scaled, prefix := humanize.ComputeSI(v)
		return Number(scaled, digits) + prefix
	}
	return Number(v, digits)
}

// Number rounds v to so many significant digits and writes it as briefly as
// reads well: 0.0025, 1200, 3e-7.
func Number(v float64, digits int) string {
	text := strconv.FormatFloat(v, 'e', digits-1, 64)
	mantissa, exponent, ok := strings.Cut(text, "e")
	if !ok {
		return text // NaN or an infinity
	}
	if v == 0 {
		return "0"
	}
	power, _ := strconv.Atoi(exponent) // FormatFloat wrote it.
	if power >= -3 && power < max(6, digits) {
		rounded, _ := strconv.ParseFloat(text, 64)
		return strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	if digits > 1 {
		mantissa = strings.TrimSuffix(strings.TrimRight(mantissa, "0"), ".")
	}
	return mantissa + "e" + strconv.Itoa(power)
}

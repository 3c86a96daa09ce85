package table

import (
	"fmt"
	"math"
	"slices"
)

// A Scale standardizes one feature.
type Scale struct {
	Feature   int     `json:"feature"`
	Mean      float64 `json:"mean"`
	Deviation float64 `json:"deviation"`
}

// moments follows a mean and a spread by Welford's method.
type moments struct{ count, mean, squares float64 }

func (m *moments) add(v float64) {
	m.count++
	step := v - m.mean
	m.mean += step / m.count
	m.squares += float64(step * (v - m.mean)) // not fused, so that all machines agree
}

// measure returns the scales of the numeric features. Sparse LIBSVM data keeps
// its zeros: it is divided by the root mean square of its other values.
func (s *Schema) measure(x *Matrix) []Scale {
	keepZeros := s.Format == LIBSVM && s.Sparse
	all := make([]moments, s.Width)
	features := s.numericFeatures()
	for i := range x.Rows {
		columns, values := x.Row(i)
		if !x.Sparse() {
			for _, j := range features {
				all[j].add(values[j])
			}
		}
		for k, j := range columns {
			if keepZeros && values[k] == 0 {
				continue
			}
			if all[j].add(values[k]); keepZeros && all[j].count == 1 {
				features = append(features, j)
			}
		}
	}
	slices.Sort(features)
	var scales []Scale
	for _, j := range features {
		m := all[j]
		scale := Scale{int(j), m.mean, math.Sqrt(m.squares / m.count)}
		if keepZeros {
			scale.Mean, scale.Deviation = 0, math.Sqrt(float64(m.mean*m.mean)+m.squares/m.count)
		}
		if !(scale.Deviation > 0) || math.IsInf(scale.Deviation, 0) {
			scale.Deviation = 1
		}
		if scale.Mean != 0 || scale.Deviation != 1 {
			scales = append(scales, scale)
		}
	}
	return scales
}

// numericFeatures lists the features that are stored in every row and are no indicators.
func (s *Schema) numericFeatures() (features []int32) {
	next := 0
	for _, c := range s.Columns {
		if c.Role == Number {
			features = append(features, int32(next))
		}
		next += c.width()
	}
	for ; next < s.Width && !s.Sparse; next++ {
		features = append(features, int32(next))
	}
	return features
}

func (s *Schema) scale(x *Matrix) {
	if len(s.Scales) == 0 {
		return
	}
	places := make([]int32, s.Width) // from 1
	for i, c := range s.Scales {
		places[c.Feature] = int32(i + 1)
	}
	for i := range x.Rows {
		columns, values := x.Row(i)
		if !x.Sparse() {
			for _, c := range s.Scales {
				values[c.Feature] = (values[c.Feature] - c.Mean) / c.Deviation
			}
		}
		for k, j := range columns {
			if places[j] > 0 {
				c := s.Scales[places[j]-1]
				values[k] = (values[k] - c.Mean) / c.Deviation
			}
		}
	}
}

// hint names the features whose size is far from 1.
func (s *Schema) hint(scales []Scale) string {
	var names []string
	var worst Scale
	size := func(c Scale) float64 { return math.Hypot(c.Mean, c.Deviation) }
	badness := func(c Scale) float64 { return math.Abs(math.Log(size(c))) }
	for _, c := range scales {
		if size(c) < 20 && size(c) > 0.005 {
			continue
		}
		if names = append(names, s.Feature(c.Feature)); len(names) == 1 || badness(c) > badness(worst) {
			worst = c
		}
	}
	if names == nil {
		return ""
	}
	return fmt.Sprintf("badly scaled columns slow training or make it diverge: %s (%q has values around %.3g); consider --standardize",
		Quote(names), s.Feature(worst.Feature), size(worst))
}

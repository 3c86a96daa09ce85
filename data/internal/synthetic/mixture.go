package synthetic

// The mixture's Gaussians have a deviation of 1/perUnit, and lie on a circle of radius 2.
const perUnit = 20

// modes are in units of a deviation over unit.
var modes = func() [8][2]int {
	const r, d = 2 * perUnit * unit, 28963 // d is r/sqrt(2)
	return [...][2]int{{r, 0}, {d, d}, {0, r}, {-d, d}, {-r, 0}, {-d, -d}, {0, -r}, {d, -d}}
}()

// Modes returns the centres of the mixture's eight Gaussians, and their deviation.
func Modes() (centres [][2]float64, deviation float64) {
	for _, m := range modes {
		centres = append(centres, [2]float64{float64(m[0]) / (perUnit * unit), float64(m[1]) / (perUnit * unit)})
	}
	return centres, 1.0 / perUnit
}

// Mixture returns n points of the plane, from each of the [Modes] in turn.
func Mixture(seed uint64, n int) (values []float64) {
	rng := random{seed: seed}
	for i := range n {
		for _, centre := range modes[i%len(modes)] {
			values = append(values, float64(centre+rng.normal())/(perUnit*unit))
		}
	}
	return values
}

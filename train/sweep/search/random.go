package search

import "math/rand/v2"

// Random draws each setting independently (Bergstra and Bengio 2012). It does
// not repeat a point, so a space of short lists gets fewer trials.
type Random struct {
	Trials int
	Seed   uint64
}

// Plan implements [Method].
func (r Random) Plan(s Space) ([]int, error) {
	if err := checkTrials(r.Trials, MostTrials); err != nil {
		return nil, err
	}
	return []int{s.distinct(r.Trials)}, nil
}

// Round implements [Method].
func (r Random) Round(s Space, _ [][]Outcome) []Job {
	return jobsAt(s.draw(s.distinct(r.Trials), stream(r.Seed, 0)), 0, 0)
}

func stream(seed uint64, index int) *rand.Rand {
	// Seeds are small numbers, and the generator's first values would show it.
	mixer := rand.NewPCG(seed, uint64(index))
	return rand.New(rand.NewPCG(mixer.Uint64(), mixer.Uint64()))
}

// draw returns n points, and repeats one only once the space seems to be used up.
func (s Space) draw(n int, random *rand.Rand) []Point {
	c, seen := s.cube(), map[string]bool{}
	points := make([]Point, 0, n)
	for repeatsLeft := 100 * n; len(points) < n; {
		p := c.at(c.uniform(random))
		if key := p.key(); !seen[key] || repeatsLeft == 0 {
			seen[key], points = true, append(points, p)
		} else {
			repeatsLeft--
		}
	}
	return points
}

func (c cube) uniform(random *rand.Rand) []float64 {
	u := make([]float64, len(c))
	for i := range u {
		u[i] = random.Float64()
	}
	return u
}

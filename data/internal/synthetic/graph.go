package synthetic

// MinNodes is the size of the smallest graph, which has two nodes in each community.
const MinNodes = 2 * communities

const communities = 8

// MaxEdges is a quarter of all pairs, up to which new edges are quickly found.
func MaxEdges(nodes int) int { return nodes * (nodes - 1) / 8 }

// A Graph is a stochastic block model whose nodes have features.
type Graph struct {
	Values         []float64 // [nodes, Features]
	Labels, Groups []int32   // 0 or 1; a tenth of the labels are -1
	Edges          [][2]int32
}

// NewGraph returns a graph with exactly so many distinct edges. Each community
// leans to one class and one group, so that 66% of group 1 and 34% of group 0
// have class 1. Features show the class and the group through much noise, which
// neighbours average out: a model gains from the edges, and is unfair unless it
// is held to be fair.
func NewGraph(seed uint64, nodes, edges int) Graph {
	rng := random{seed: seed}
	g := Graph{make([]float64, 0, nodes*Features), make([]int32, nodes), make([]int32, nodes), make([][2]int32, 0, edges)}
	leaning := func(to int) int {
		if rng.between(0, 9) == 0 {
			return 1 - to
		}
		return to
	}
	for node := range nodes {
		community := node % communities
		class, group := leaning(community/4), leaning([communities]int{0, 0, 0, 1, 0, 1, 1, 1}[community])
		for j := range Features {
			shift := [4]int{2*class - 1, 2*group - 1, 1 - 2*class, 0}[j%4] * unit / 6
			g.Values = append(g.Values, float64(rng.normal()+shift)/unit)
		}
		if g.Labels[node], g.Groups[node] = int32(class), int32(group); rng.between(0, 9) == 0 {
			g.Labels[node] = -1
		}
	}
	for seen := make(map[[2]int32]struct{}, edges); len(g.Edges) < edges; {
		a, b := rng.between(0, nodes-1), rng.between(0, nodes-1)
		if rng.between(0, 9) < 7 {
			b += a%communities - b%communities
		}
		edge := [2]int32{int32(min(a, b)), int32(max(a, b))}
		if _, repeats := seen[edge]; !repeats && a != b && b < nodes {
			seen[edge], g.Edges = struct{}{}, append(g.Edges, edge)
		}
	}
	return g
}

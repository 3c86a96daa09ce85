package tokenizer

// A minHeap yields its smallest element first. container/heap would allocate
// for each element pushed.
type minHeap []uint64

func (h *minHeap) push(x uint64) {
	s := append(*h, x)
	i := len(s) - 1
	for ; i > 0 && s[(i-1)/2] > x; i = (i - 1) / 2 {
		s[i] = s[(i-1)/2]
	}
	s[i], *h = x, s
}

func (h *minHeap) pop() uint64 {
	s := *h
	n := len(s) - 1
	top, x := s[0], s[n]
	i := 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && s[child+1] < s[child] {
			child++
		}
		if x <= s[child] {
			break
		}
		s[i], i = s[child], child
	}
	s[i], *h = x, s[:n]
	return top
}

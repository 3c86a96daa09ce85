package convex

import "unsafe"

// These are the innermost loops on a sparse row. Checking each index would cost
// a third of their time, so wellFormed checks them all once.

func element(v *float64, j int32) *float64 {
	return (*float64)(unsafe.Add(unsafe.Pointer(v), uintptr(uint32(j))*8))
}

// gather returns the sum of values[k]·w[columns[k]].
func gather(columns []int32, values, w []float64) float64 {
	base := unsafe.SliceData(w)
	values = values[:len(columns)]
	var even, odd float64 // two sums halve the wait for each addition
	k := 0
	for ; k < len(columns)-3; k += 4 {
		even += values[k]**element(base, columns[k]) + values[k+1]**element(base, columns[k+1])
		odd += values[k+2]**element(base, columns[k+2]) + values[k+3]**element(base, columns[k+3])
	}
	for ; uint(k) < uint(len(columns)); k++ {
		even += values[k] * *element(base, columns[k])
	}
	return even + odd
}

// scatter adds a·values[k] to w[columns[k]].
func scatter(columns []int32, values []float64, a float64, w []float64) {
	base := unsafe.SliceData(w)
	values = values[:len(columns)]
	for k, j := range columns {
		*element(base, j) += a * values[k]
	}
}

// scatterOuter adds a·values[k]·values[l] to g[columns[k], columns[l]] for
// k <= l, in a matrix that is n wide. Two of its rows share each load.
func scatterOuter(columns []int32, values []float64, a float64, g []float64, n int) {
	values = values[:len(columns)]
	for k := 0; k < len(columns); k += 2 {
		first, u := &g[int(columns[k])*n], a*values[k]
		if *element(first, columns[k]) += u * values[k]; k+1 == len(columns) {
			return
		}
		second, v := &g[int(columns[k+1])*n], a*values[k+1]
		for l := k + 1; uint(l) < uint(len(columns)); l++ {
			j, value := columns[l], values[l]
			*element(first, j) += u * value
			*element(second, j) += v * value
		}
	}
}

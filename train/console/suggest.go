package console

import "strings"

// Suggestion is a clause for an error message that offers the name nearest to
// what was typed, or "" if none is near.
func Suggestion(typed string, names []string) string {
	clause, best := "", min(len(typed)/2, 3)+1
	for _, name := range names {
		if d := editDistance(strings.ToLower(typed), name); d < best {
			clause, best = `; did you mean "`+name+`"?`, d
		}
	}
	return clause
}

// editDistance is Levenshtein's distance, in bytes.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

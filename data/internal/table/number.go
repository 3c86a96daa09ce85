package table

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

// plainNumber reads a finite decimal number as programs write it.
func plainNumber(s string) (float64, bool) {
	if len(s) == 1 {
		return float64(s[0] - '0'), s[0]-'0' <= 9
	}
	for i := range len(s) {
		// ParseFloat would also take "inf", "0x1p3" and "1_0", and its errors are slow.
		if c := s[i]; c-'0' > 9 && c != '.' && c != '-' && c != '+' && (i == 0 || c|0x20 != 'e') {
			return 0, false
		}
	}
	if s == "" {
		return 0, false
	}
	value, err := strconv.ParseFloat(s, 64)
	return value, err == nil
}

func formatNumber(v float64) string {
	if v == math.Trunc(v) && math.Abs(v) < 1e15 {
		return strconv.FormatInt(int64(v), 10)
	}
	return strconv.FormatFloat(v, 'g', -1, 64)
}

func isMissing(cell string) bool {
	switch cell {
	case "", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null":
		return true
	}
	return false
}

// A notation is one way to write numbers.
type notation struct {
	pattern  *regexp.Regexp
	replacer *strings.Replacer
}

func newNotation(decimal, group string) notation {
	digits := `(\d*|[1-9]\d{0,2}([G '’\x{a0}\x{202f}]\d{3})+|[1-9]\d?(G\d\d)+G\d{3})(D\d*)?([eE][-+]?\d+)?`
	digits = strings.NewReplacer("G", `\`+group, "D", `\`+decimal).Replace(digits)
	return notation{
		regexp.MustCompile("^" + digits + "$"),
		strings.NewReplacer(decimal, ".", group, "", " ", "", "'", "", "’", "", "\u00a0", "", "\u202f", ""),
	}
}

var decimalPoint, decimalComma = newNotation(".", ","), newNotation(",", ".")

// parse reads a number as a spreadsheet shows it: with grouped digits, a
// currency or percent sign, or brackets for a minus.
func (n notation) parse(cell string) (float64, bool) {
	const decoration = "$€£¥₹ \u00a0\u202f"
	sign, exponent := "", ""
	cell = strings.Trim(cell, decoration)
	if strings.HasPrefix(cell, "(") && strings.HasSuffix(cell, ")") {
		cell, sign = cell[1:len(cell)-1], "-"
	} else if rest, ok := strings.CutPrefix(strings.Replace(cell, "−", "-", 1), "-"); ok {
		cell, sign = rest, "-"
	} else {
		cell = strings.TrimPrefix(cell, "+")
	}
	if rest, ok := strings.CutSuffix(cell, "%"); ok {
		cell, exponent = rest, "e-2"
	}
	cell = strings.Trim(cell, decoration)
	if cell == "" || cell[len(cell)-1]-'0' > 9 || !n.pattern.MatchString(cell) {
		return 0, false
	}
	return plainNumber(sign + n.replacer.Replace(cell) + exponent)
}

// readings returns a cell's value with a decimal point and with a decimal
// comma. Either is NaN if the cell cannot be read that way.
func readings(cell string) (point, comma float64) {
	point, comma = math.NaN(), math.NaN()
	if value, ok := plainNumber(cell); ok {
		dot := strings.IndexByte(cell, '.')
		if dot < 0 {
			return value, value
		} else if point = value; dot != len(cell)-4 || dot > 4 {
			return point, comma
		}
	} else if cell == "" || cell[0]|0x20-'a' < 26 {
		return point, comma
	} else if value, ok := decimalPoint.parse(cell); ok {
		point = value
	}
	if value, ok := decimalComma.parse(cell); ok {
		comma = value
	}
	return point, comma
}

func isNumber(cell string) bool {
	point, comma := readings(cell)
	return !math.IsNaN(point) || !math.IsNaN(comma)
}

// cells is a column of a CSV file.
type cells struct {
	text    []string
	numbers []float64 // NaN where the text is none
}

// votes counts the cells that only one decimal mark explains.
type votes struct{ point, comma int }

// parseNumbers fills in the numbers of every column. "1,234" and "1.234" are
// read as the rest of their column suggests, or else as the rest of the file does.
func (f *File) parseNumbers(separator rune) error {
	var all votes
	own := make([]votes, len(f.columns))
	others := make([][]float64, len(f.columns)) // with a decimal comma
	for j := range f.columns {
		c := &f.columns[j]
		c.numbers, others[j] = make([]float64, f.Len()), make([]float64, f.Len())
		for i, cell := range c.text {
			point, comma := readings(cell)
			c.numbers[i], others[j][i] = point, comma
			if math.IsNaN(comma) && !math.IsNaN(point) {
				own[j].point++
			} else if math.IsNaN(point) && !math.IsNaN(comma) {
				own[j].comma++
			}
		}
		all.point, all.comma = all.point+own[j].point, all.comma+own[j].comma
	}
	for j, v := range own {
		c := &f.columns[j]
		if v == (votes{}) {
			v = all
		}
		if v.comma > v.point {
			c.numbers = others[j]
		}
		if v != (votes{}) {
			continue
		}
		for i, cell := range c.text {
			if c.numbers[i] == others[j][i] || math.IsNaN(c.numbers[i]) || !strings.Contains(cell, ",") {
				continue
			}
			if separator != ',' {
				return f.errorf(f.lines[i], "%.40q may be %s or %s, and no other number in the file tells which; save it with decimal points and without grouping",
					cell, formatNumber(c.numbers[i]), formatNumber(others[j][i]))
			}
			f.notef("%q is read as %s", cell, formatNumber(c.numbers[i]))
			break
		}
	}
	return nil
}

package table

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

// plainNumber reads a finite decimal number as programs write it.
func plainNumber(s string) (float64, bool) {
	if value, _, ok := shortDecimal(s); ok {
		return value, true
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

// shortDecimal reads up to 15 digits around a point. They and the power of ten
// are exact in float64, so one division rounds correctly (Clinger, 1990).
// Without a point, decimals is -1.
func shortDecimal(s string) (value float64, decimals int, ok bool) {
	digits, negative := s, s != "" && s[0] == '-'
	if negative {
		digits = s[1:]
	}
	if len(digits) > 15 || digits == "" || digits == "." {
		return 0, 0, false
	}
	whole, decimals := int64(0), -1
	for i := range len(digits) {
		if digit := digits[i] - '0'; digit <= 9 {
			whole = 10*whole + int64(digit)
		} else if digits[i] == '.' && decimals < 0 {
			decimals = len(digits) - 1 - i
		} else {
			return 0, 0, false
		}
	}
	if value = float64(whole); decimals > 0 {
		value /= math.Pow10(decimals)
	}
	if negative {
		value = -value
	}
	return value, decimals, true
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
// currency or percent sign, and a minus before it, after it or as brackets.
func (n notation) parse(cell string) (float64, bool) {
	const decoration = "$€£¥₹ \u00a0\u202f"
	sign, exponent := "", ""
	cell = strings.Trim(cell, decoration)
	if strings.HasPrefix(cell, "(") && strings.HasSuffix(cell, ")") {
		cell, sign = cell[1:len(cell)-1], "-"
	} else if rest, ok := strings.CutPrefix(strings.Replace(cell, "−", "-", 1), "-"); ok {
		cell, sign = rest, "-"
	} else if rest, ok := strings.CutSuffix(cell, "-"); ok {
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
		} else if grouped, ok := groupedThousands(cell, dot); ok {
			return point, grouped
		} else if cell[0] == '0' || strings.HasPrefix(cell, "-0") {
			return point, comma
		}
	} else if cell == "" || isLetter(cell[0]) || isLetter(cell[len(cell)-1]) {
		return point, comma
	} else if value, ok := decimalPoint.parse(cell); ok {
		point = value
	}
	if value, ok := decimalComma.parse(cell); ok {
		comma = value
	}
	return point, comma
}

// groupedThousands reads the common "12.345" as 12345 without a regular expression.
func groupedThousands(cell string, dot int) (float64, bool) {
	high, _, highOK := shortDecimal(cell[:dot])
	low, _, lowOK := shortDecimal(cell[dot+1:])
	digits := strings.TrimPrefix(cell[:dot], "-")
	return 1000*high + math.Copysign(low, high), highOK && lowOK && len(digits) <= 3 && digits[0] != '0'
}

func isLetter(c byte) bool { return c|0x20-'a' < 26 }

// either returns the first of two readings that is a number.
func either(a, b float64) float64 {
	if math.IsNaN(a) {
		return b
	}
	return a
}

func isNumber(cell string) bool {
	return !math.IsNaN(either(readings(cell)))
}

package tfevents

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func Example() {
	now := time.Now()
	file := AppendStart(nil, now, 0)
	file = AppendScalar(file, now, 0, "loss", 2.3)
	kept := len(file)
	file = AppendText(file, now, 1, "sample", "Once upon a time")

	length, err := LengthBefore(bytes.NewReader(file), 1)
	fmt.Println(length == int64(kept), err)
	// Output: true <nil>
}

func TestLengthBeforeStopsAtLaterStepsAndAtDamage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var file []byte
		ends := []int{0} // ends[k] is where step k starts
		for step := range rapid.IntRange(1, 20).Draw(t, "steps") {
			tag := strings.Repeat("x", rapid.IntRange(1, 300).Draw(t, "tag"))
			if rapid.Bool().Draw(t, "text") {
				file = AppendText(file, time.Now(), step, tag, tag)
			} else {
				file = AppendScalar(file, time.Now(), step, tag, 1)
			}
			ends = append(ends, len(file))
		}
		step, at := rapid.IntRange(0, len(ends)-1).Draw(t, "step"), rapid.IntRange(0, len(file)-1).Draw(t, "at")
		whole := step
		for ends[whole] > at {
			whole--
		}
		flipped := bytes.Clone(file)
		flipped[at] ^= 0x40
		for _, c := range []struct {
			content []byte
			want    int
		}{{file, ends[step]}, {file[:at], ends[whole]}, {flipped, ends[whole]}} {
			if got, err := LengthBefore(bytes.NewReader(c.content), step); err != nil || got != int64(c.want) {
				t.Fatalf("%d, %v; want %d", got, err, c.want)
			}
		}
	})
}

package data

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"reflect"
	"strconv"

	"thalweg/data/internal/images"
	"thalweg/data/internal/order"
	"thalweg/data/internal/synthetic"
	"thalweg/data/internal/table"
	"thalweg/internal/usage"
)

// The sizes of the demo's splits.
const (
	demoTrainImages, demoValImages = 3072, 600
	demoTrainRows, demoValRows     = 4096, 1024
)

// DemoWeights returns the initial weights that go with the regression demo:
// "w1" is [10, 32] and "w2" is [32, 1].
func DemoWeights() (map[string][]float64, error) {
	w1, err1 := synthetic.Tanh("init.w1")
	w2, err2 := synthetic.Tanh("init.w2")
	return map[string][]float64{"w1": w1, "w2": w2}, cmp.Or(err1, err2)
}

func (o *opening) generate() error {
	d := o.out
	d.Name, d.Generated = Demo+" (generated)", true
	if o.Raw != "" && (o.Raw != DemoSensitive || o.Takes != Table || o.Task != Classify) {
		return usage.Errorf("the demo has no column %q: the groups of its table are called %q", o.Raw, DemoSensitive)
	}
	if o.Val != "" || o.Target != "" || o.Standardize {
		return usage.Errorf("the demo is generated ready for use, with its own splits and target; --val, --target and --standardize are for other data")
	}
	err := o.accept(Demo, o.Takes)
	switch {
	case err != nil:
	case o.Takes == Images:
		d.generateImages(o.SplitSeed)
	case o.Task == Classify:
		d.generateTable(o.SplitSeed)
	case o.Task == Generate:
		d.generateMixture(o.SplitSeed)
	default:
		err = o.loadTanh()
	}
	if err != nil {
		return err
	}
	if o.Encoding != nil && !reflect.DeepEqual(o.Encoding, d.Encoding) {
		return usage.Errorf("the model was not trained on the demo, so the demo's examples mean nothing to it; give data like its own")
	}
	if o.evaluation {
		d.Train, d.Val = nil, cmp.Or(d.Val, d.Train)
	}
	return nil
}

func (d *Dataset) generateImages(seed uint64) {
	shape := images.Shape{synthetic.Side, synthetic.Side, 3}
	d.Encoding = &Encoding{Format: encodingFormat, Kind: Images, Shape: shape[:], Classes: synthetic.Figures()}
	split := func(seed uint64, n int) *Examples {
		e := &Examples{encoding: d.Encoding, rows: make([]int32, n)}
		e.pixels, e.labels = synthetic.Images(seed, n)
		e.digest = fmt.Sprintf("%x", sha256.Sum256(e.pixels))
		for i := range e.rows {
			e.rows[i] = int32(i)
		}
		return e
	}
	d.Train, d.Val = split(order.Mix(seed, 0), demoTrainImages), split(order.Mix(seed, 1), demoValImages)
	d.Mean, d.Deviation = images.Measure(d.Train.pixels, shape)
}

func (d *Dataset) generateTable(seed uint64) {
	d.Encoding = numericEncoding(synthetic.Features, []string{"0", "1"})
	split := func(seed uint64, n int) *Examples {
		values, labels := synthetic.Table(seed, n)
		groups := make([]string, n) // by the sign of the fifth feature, on which the label leans
		for i := range groups {
			if groups[i] = "0"; values[i*synthetic.Features+4] > 0 {
				groups[i] = "1"
			}
		}
		return &Examples{encoding: d.Encoding, labels: labels, raw: groups, matrix: &Matrix{Rows: n, Cols: synthetic.Features, Values: values}}
	}
	d.Train, d.Val = split(order.Mix(seed, 0), demoTrainRows), split(order.Mix(seed, 1), demoValRows)
}

// loadTanh trains on every row, unless runs are to be compared.
func (o *opening) loadTanh() error {
	x, xErr := synthetic.Tanh("x")
	y, yErr := synthetic.Tanh("y")
	if err := cmp.Or(xErr, yErr); err != nil {
		return err
	}
	d, width := o.out, len(x)/len(y)
	d.Encoding = numericEncoding(width, nil)
	held := make([]bool, len(y))
	if o.Tuning {
		held, xErr = o.share(len(y))
	}
	for i, validates := range held {
		split := &d.Train
		if validates {
			split = &d.Val
		}
		if *split == nil {
			*split = &Examples{encoding: d.Encoding, matrix: &Matrix{Cols: width}}
		}
		e := *split
		e.targets, e.matrix.Values = append(e.targets, y[i]), append(e.matrix.Values, x[i*width:][:width]...)
		e.matrix.Rows++
	}
	return xErr
}

// numericEncoding describes a CSV file of features, then a target.
func numericEncoding(width int, classes []string) *Encoding {
	schema := &table.Schema{Format: table.CSV, Width: width}
	for j := range width {
		schema.Columns = append(schema.Columns, table.Column{Name: "x" + strconv.Itoa(j+1), Role: table.Number})
	}
	schema.Columns = append(schema.Columns, table.Column{Name: "y", Role: table.Label})
	return &Encoding{Format: encodingFormat, Kind: Table, Shape: []int{width}, Classes: classes, Schema: schema}
}

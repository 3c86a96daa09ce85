package main

import (
	"encoding/csv"
	"errors"

	"thalweg/internal/plot"
	"thalweg/internal/usage"
	"thalweg/train"
	"thalweg/train/console"
	"thalweg/train/sample"
)

// mostJSONRows bounds the memory of --json, which holds all rows. CSV is streamed.
const mostJSONRows = 1_000_000

// writeRows is train sample for a gan.
func (c *sampleCommand) writeRows(e *environment, model *train.Trained, text sample.Options) error {
	sampler, err := model.RowSampler()
	if err != nil {
		return err
	}
	count, usual := 1000, train.DefaultSampling()
	if usual.Seed = c.Seed; c.Rows != nil {
		count = *c.Rows
	}
	switch {
	case c.Prompt != "" || text != usual:
		return usage.Errorf("a gan writes rows, and takes only --rows and --seed: leave out the flags for text")
	case count < 1 || e.json && count > mostJSONRows:
		return usage.Errorf("--rows is %d: give at least 1, and with --json at most %d", count, mostJSONRows)
	}
	fields := model.Encoding.Fields()
	header := make([]string, len(fields))
	for j, field := range fields {
		header[j] = field.Name
	}
	if e.json {
		var rows [][]string
		if err := sampler.Each(e.ctx, count, c.Seed, func(row []float64) error {
			rows = append(rows, model.Encoding.Decode(row))
			return nil
		}); err != nil {
			return err
		}
		return console.WriteJSON(e.stdout, map[string]any{"columns": header, "rows": rows})
	}

	out := csv.NewWriter(e.stdout)
	write := func(cells []string, allText bool) error {
		for j, cell := range cells {
			if allText || fields[j].Text {
				cells[j] = plot.Cell(console.Safe(cell))
			}
		}
		return out.Write(cells)
	}
	err = errors.Join(write(header, true), sampler.Each(e.ctx, count, c.Seed, func(row []float64) error {
		return write(model.Encoding.Decode(row), false)
	}))
	out.Flush()
	return errors.Join(err, out.Error())
}

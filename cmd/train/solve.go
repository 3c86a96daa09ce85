package main

import (
	"errors"

	"thalweg/train/solve"
)

type solveCommand struct {
	solve.Settings `embed:""`
}

func (*solveCommand) Help() string {
	return "Minimizes mean loss + A/2 |w|^2 + B |w|_1.\n\n" + examples(
		"train solve --data a9a --l2 1e-4",
		"train solve --data houses.csv --target price --standardize --loss squared --l1 0.01 --intercept",
		"train solve --data train.svm --val test.svm --loss hinge --l2 1e-4 --json",
		"train solve --data a9a --l2 1e-4 --method saga --out runs/saga")
}

func (c *solveCommand) Run(e *environment) error {
	summary, err := solve.Run(e.ctx, c.Settings, e.stderr)
	if summary == nil {
		return err
	}
	return errors.Join(err, e.print(summary, "%s", summary))
}

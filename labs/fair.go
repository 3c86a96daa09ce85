package labs

import (
	"thalweg/labs/adversarial"
	"thalweg/labs/fairness"
)

// FairLabs is a group of labs.
type FairLabs struct {
	Fairness    fairness.Lab    `cmd:"" name:"fairness" help:"Penalty, Uzawa and primal-dual meet demographic parity on a table and a graph, and the multiplier is its price."`
	Adversarial adversarial.Lab `cmd:"" name:"adversarial" help:"Small changes to its input defeat a classifier, unless it is trained against projected gradient ascent."`
}

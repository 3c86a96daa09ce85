package train_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"thalweg/internal/testenv"
	"thalweg/optimizers/constrained"
	"thalweg/train"
	"thalweg/train/fair"
)

func fairRun(t *testing.T, pairs string) train.Settings {
	s := flags(t, "model=logreg data=demo fair=group sharpness-every=0 log-every=0 threads=1")
	s.Out = new(filepath.Join(t.TempDir(), "run"))
	return s.Override(flags(t, pairs))
}

func TestEveryFairMethodMeetsTheGap(t *testing.T) {
	if gap := mustRun(t, fairRun(t, "fair-gap=1 steps=200")).Metrics["train_gap"]; gap < 0.15 {
		t.Fatalf("without a constraint the gap is only %v", gap)
	}
	var prices []float64
	for _, method := range fair.Methods() {
		summary := mustRun(t, fairRun(t, "fair-gap=0.05 batch=512 fair-method="+string(method)))
		if m := summary.Metrics; math.Abs(m["train_gap"]-0.05) > 0.005 || m["val_accuracy"] < 0.7 || summary.Details["constraint"] != "met" {
			t.Errorf("%s: %+v", method, summary)
		}
		prices = append(prices, summary.Metrics["multiplier"])
	}
	if slices.Max(prices) > 1.2*slices.Min(prices) {
		t.Errorf("the methods disagree on the multiplier: %v", prices)
	}
}

func TestTheMultiplierOnAdultIsAPrice(t *testing.T) {
	on := func(gap string) map[string]float64 {
		s := fairRun(t, "fair=10 standardize=true eval-every=1000 fair-gap="+gap)
		s.Data = new(testenv.Data(t, "adult"))
		return mustRun(t, s).Metrics
	}
	m, difference := on("0.02"), (on("0.005")["train_loss"]-on("0.035")["train_loss"])/0.03
	if math.Abs(m["train_gap"]-0.02) > 0.005 || m["test_accuracy"] < 0.82 || math.Abs(m["multiplier"]/difference-1) > 0.1 {
		t.Errorf("got %v, and a finite difference of %v", m, difference)
	}
}

func TestAFairRunGoesOnBitForBit(t *testing.T) {
	all := []string{"model=gcn nodes=200", "model=mlp width=8 batch=64 opt=muon sharpness-every=30"}
	for _, method := range fair.Methods() {
		all = append(all, "batch=300 fair-method="+string(method))
	}
	for _, pairs := range all {
		pairs += " steps=120 log-every=1 eval-every=10 fair-gap=0"
		whole, parts := fairRun(t, pairs), fairRun(t, pairs+" stop-after=50")
		mustRun(t, whole)
		mustRun(t, parts)
		resume(t, *parts.Out, flags(t, "threads=2"))
		sameWeights(t, *whole.Out, *parts.Out)
		if a, b := rows(t, *whole.Out), rows(t, *parts.Out); fmt.Sprint(a[51:]) != fmt.Sprint(b[51:]) {
			t.Errorf("%s: the rows after the pause differ", pairs)
		}
	}
}

// people has three regions, of which the label leans to the last, and some rows without one.
func people(t *testing.T) string {
	text := "score,id,region,hired\n"
	for i := range 600 {
		score := float64(i*37%101) / 50
		text += fmt.Sprintf("%v,%d,%s,%v\n", score, i%50, []string{"east", "north", "west", "?"}[i%4], score+float64(i%4)/4+float64(i%7)/10 > 1.7)
	}
	path := filepath.Join(t.TempDir(), "people.csv")
	check(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

func TestTheGapOfSeveralGroupsIsTheWidest(t *testing.T) {
	s := fairRun(t, "fair=region standardize=true fair-gap=0.05 lr=0.03")
	s.Data = new(people(t))
	session, err := train.Start(t.Context(), s, train.Options{})
	check(t, err)
	defer session.Close()
	summary, err := session.Run(t.Context())
	check(t, err)
	shares := summary.Details["shares"].(map[string]map[string]float64)["train"]
	rates := []float64{shares["east"], shares["north"], shares["west"]}
	gap := summary.Metrics["train_gap"]
	if len(shares) != 3 || gap != slices.Max(rates)-slices.Min(rates) || math.Abs(gap-0.05) > 0.015 {
		t.Errorf("the gap is %v, and the shares are %v", gap, shares)
	}

	// The device's constraint agrees with the count on the host. Each group is a quarter of the rows.
	problem, multipliers, err := session.FairProblem()
	check(t, err)
	inspector, err := constrained.NewInspector(session.Network.Device, problem)
	check(t, err)
	report, err := inspector.Report(multipliers)
	check(t, err)
	if got := report.Constraints[0].Values[2*3]/math.Sqrt(0.5) + 0.05; math.Abs(got-(rates[2]-rates[0])) > 1e-5 {
		t.Errorf("the device has west - east = %v, and the host has %v", got, rates)
	}
}

func TestAGapThatIsMissedIsReported(t *testing.T) {
	var log strings.Builder
	summary, err := train.Run(t.Context(), fairRun(t, "steps=200 fair-rate=1e-6"), train.Options{Log: &log, Brief: true})
	check(t, err)
	contains(t, fmt.Sprint(summary.Details["constraint"]), "not met")
	contains(t, log.String(), "warning: the constraint is not met")
}

func TestAFairRunRefusesWhatItCannotHonour(t *testing.T) {
	if err := fairRun(t, "fair-gap=-0.01").Check(); !errors.Is(err, constrained.ErrInfeasible) {
		t.Errorf("a negative gap gives %v", err)
	}
	refused(t, flags(t, "model=logreg fair-gap=0.1").Check(), "without --fair")
	table := " data=" + people(t)
	for pairs, words := range map[string]string{
		"fair-gap=-0.01": "infeasible", "fair-method=uzava": "uzawa", "fair-method=projected-gradient": "projected onto",
		"model=tanh-net fair=group": "--fair has no effect", "fair=sex": `no column "sex"`, "micro-batch=8": "--micro-batch",
		"model=mlp method=blockprop fair=group": "leave --method out",
		"fair=hired" + table:                    "the target itself", "fair=id" + table: "2 to 32 groups", "fair=hired target=region" + table: "two classes",
	} {
		_, err := train.Run(t.Context(), fairRun(t, pairs), train.Options{})
		refused(t, err, words)
	}
}

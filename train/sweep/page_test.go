package sweep_test

import (
	"testing"

	"thalweg/internal/page/pagetest"
)

func TestPageInABrowser(t *testing.T) {
	browser := pagetest.Start(t)
	results := perform(t, parse(t, rungs, "method=hyperband", "min-budget=6", "lr={min=1e-3,max=30,log=true}"), workers(2))
	content, err := results.HTML()
	check(t, err)
	contains(t, browser.Open(t, "sweep", content).Text(), results.Command(results.Trials[0]),
		"Best so far against compute", "loss against lr", "loss against opt", "±", "eliminated")
}

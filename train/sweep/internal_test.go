package sweep

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestArraysHoldEachJobOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		jobs := slices.Sorted(maps.Keys(rapid.MapOf(rapid.IntRange(0, 40), rapid.Bool()).Draw(t, "jobs")))
		limit := rapid.IntRange(1, 12).Draw(t, "limit")
		var got []int
		for _, a := range arrays(jobs, limit) {
			for part := range strings.SplitSeq(a.indices, ",") {
				var low, high int
				if _, err := fmt.Sscanf(part, "%d-%d", &low, &high); err != nil || high >= limit {
					t.Fatalf("the indices are %s", a.indices)
				}
				for i := low; i <= high; i++ {
					got = append(got, a.first+i)
				}
			}
		}
		if !slices.Equal(got, jobs) {
			t.Fatalf("the arrays hold %v", got)
		}
	})
}

func TestEachWorkerSeesOneGPU(t *testing.T) {
	t.Setenv(visibleGPUs, "3,GPU-8f6a")
	var seen []string
	for _, w := range (&folder{plan: new(plan)}).hire(Options{Program: "train"}, gpuNames(2)) {
		seen = append(seen, w.(*process).environment...)
	}
	if want := []string{visibleGPUs + "=3", visibleGPUs + "=GPU-8f6a"}; !slices.Equal(seen, want) {
		t.Errorf("the workers have %v", seen)
	}
}

func TestSiteSettingsReachSbatch(t *testing.T) {
	site := Slurm{Account: "lab", QOS: "low", GPUs: "a100:1", Memory: "8G", Options: []string{"--nice=5"}}
	if got := strings.Join(site.arguments(), " "); !strings.HasSuffix(got, "--signal=TERM@60 --account=lab --qos=low --gres=gpu:a100:1 --mem=8G --nice=5") {
		t.Errorf("sbatch gets %s", got)
	}
}

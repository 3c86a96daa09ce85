package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"thalweg/internal/usage"
)

// submit queues all rounds that are not whole, each as arrays that depend on
// those before, and a last job that writes the results. A round's size is known
// beforehand, and each task finds its own trial when it starts.
func (f *folder) submit(ctx context.Context, o Options) (jobs int, err error) {
	program, err := exec.LookPath(cmp.Or(o.Program, "train"))
	if err != nil {
		return 0, usage.Errorf("Slurm jobs need the train command: %w", err)
	}
	script, err := f.writeScript(program)
	if err != nil {
		return 0, err
	}
	limit, err := arrayLimit(ctx)
	if err != nil {
		return 0, err
	}
	// Slurm reads the whole path of a log as a pattern, in which nothing can spell a backslash.
	if strings.Contains(f.dir, `\`) {
		return 0, usage.Errorf("Slurm cannot write logs to %s, since it has a backslash: give another --out", f.dir)
	}
	output := "--output=" + strings.ReplaceAll(f.path(slurmDir), "%", "%%") + "/"
	var all, before []string
	sbatch := func(round, first int, more ...string) error {
		arguments := slices.Concat([]string{"--parsable", "--job-name=" + f.jobName(), "--chdir=" + f.path(slurmDir)}, f.Slurm.arguments(), more)
		if len(before) > 0 {
			arguments = append(arguments, "--dependency=afterany:"+strings.Join(before, ":"))
		}
		answer, err := slurm(ctx, "sbatch", append(arguments, script, strconv.Itoa(round), strconv.Itoa(first))...)
		if err != nil && len(all) > 0 {
			// Half a sweep would end without its results.
			_, cancelling := slurm(context.WithoutCancel(ctx), "scancel", all...)
			err = errors.Join(err, cancelling)
		}
		if err != nil {
			return usage.Errorf("Slurm refused a job; check [slurm] in the spec, where runs-per-job makes fewer jobs: %w", err)
		}
		id, _, _ := strings.Cut(answer, ";") // The cluster's name may follow.
		all = append(all, id)
		return nil
	}
	for round := f.current(); round < len(f.sizes); round++ {
		begun := len(all)
		for _, a := range arrays(f.jobsOf(round), limit) {
			array := "--array=" + a.indices
			if o.Workers > 0 {
				array += fmt.Sprint("%", o.Workers)
			}
			if err := sbatch(round, a.first, array, fmt.Sprint(output, "round", round, "-%A_%a.log")); err != nil {
				return 0, err
			}
			// The limit holds within an array, so arrays must take turns.
			if jobs += a.count; o.Workers > 0 {
				before = all[len(all)-1:]
			}
		}
		before = all[begun:]
	}
	return jobs + 1, sbatch(len(f.sizes), 0, output+"results-%j.log")
}

// jobsOf numbers the jobs that a round still needs.
func (f *folder) jobsOf(round int) (jobs []int) {
	var tasks []task
	if len(f.records[round]) > 0 && round == f.current() {
		tasks = f.tasks(round)
	}
	for i := range f.runsIn(round) {
		if tasks == nil || !f.done(tasks[i]) {
			jobs = append(jobs, i/max(f.Slurm.RunsPerJob, 1))
		}
	}
	return slices.Compact(jobs)
}

// array is the jobs first+i, for each i among its indices.
type array struct {
	first, count int
	indices      string
}

// arrays splits rising numbers so that every index is below the limit.
func arrays(jobs []int, limit int) (all []array) {
	for len(jobs) > 0 {
		a := array{first: jobs[0]}
		a.count, _ = slices.BinarySearch(jobs, a.first+limit)
		var ranges []string
		for i, start := 0, 0; i < a.count; i++ {
			if i+1 == a.count || jobs[i+1] > jobs[i]+1 {
				ranges, start = append(ranges, fmt.Sprintf("%d-%d", jobs[start]-a.first, jobs[i]-a.first)), i+1
			}
		}
		a.indices = strings.Join(ranges, ",")
		all, jobs = append(all, a), jobs[a.count:]
	}
	return all
}

// arrayLimit is the most tasks that the site allows in an array.
func arrayLimit(ctx context.Context) (int, error) {
	config, err := slurm(ctx, "scontrol", "show", "config")
	if err != nil {
		return 0, err
	}
	limit := 1001 // Slurm's default
	for i, match := range regexp.MustCompile(`(?:MaxArraySize\s*=\s*|max_array_tasks=)(\d{1,9})`).FindAllStringSubmatch(config, -1) {
		if n, _ := strconv.Atoi(match[1]); i == 0 || n < limit {
			limit = n
		}
	}
	if limit == 0 {
		return 0, usage.Errorf("this cluster has job arrays switched off: run the sweep with --on local inside one job")
	}
	return limit, nil
}

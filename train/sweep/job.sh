#!/bin/bash
# One job of a Thalweg sweep. Its arguments are the round, and the number of its array's first job.
{{.Setup}}
round=$1
index=$(($2 + ${SLURM_ARRAY_TASK_ID:-0}))
# One task has the id of the whole array, so SLURM_JOB_ID might name them all.
job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}

# Slurm warns steps of the time limit and of preemption, so the worker is one.
# A signal for this shell is passed on through Slurm, since srun would turn it into a kill.
signalled=
trap 'signalled=1; scancel --quiet --signal=TERM "$job"' TERM USR1

for ((attempt = 1; attempt <= {{.Attempts}}; attempt++)); do
	srun --ntasks=1 --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" {{.Worker}} --round "$round" --index "$index" &
	step=$!
	# A trap ends a wait early.
	until wait "$step"; status=$?; ! kill -0 "$step" 2>/dev/null; do :; done
	((status == 0)) && exit

	state=$(scontrol --oneliner show job "$job")
	# A job that its user has cancelled is no longer running, and stays cancelled.
	[[ $state == *" JobState=RUNNING "* || $state == *" PreemptTime="[0-9]* ]] || exit "$status"
	if [[ $signalled ]] || ((status == 128 + 15)); then
		scontrol requeue "$job"
		exit "$status"
	fi
	# A worker that was killed starts again from its checkpoint. Any other error would only repeat.
	((status > 128)) || exit "$status"
done
{{.Worker}} --round "$round" --index "$index" --give-up
exit "$status"

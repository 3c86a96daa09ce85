package sweep

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"thalweg/internal/usage"
)

// WorkerCommand is the subcommand of train that calls [Serve] or [SlurmJob.Perform].
const WorkerCommand = "sweep-worker"

// request asks a worker process for a task.
type request struct {
	Task    task `json:"task"`
	Threads int  `json:"threads"`
}

// reply is a record, an error, or else progress.
type reply struct {
	Record      *record `json:",omitempty"`
	Error       string  `json:",omitempty"`
	Usage       bool    `json:",omitempty"`
	Step, Until int     `json:",omitempty"`
}

// Serve is a local worker of the sweep in dir. It performs the tasks that come
// in, and saves and returns when its input ends, as it does if the sweep is killed.
func Serve(ctx context.Context, dir string, in io.Reader, out io.Writer) error {
	f, err := openFolder(dir)
	if err != nil {
		return err
	}
	working, stop := context.WithCancel(ctx)
	defer stop()
	requests := make(chan request, 1)
	go func() {
		defer stop()
		for decoder := json.NewDecoder(in); ; {
			var r request
			if decoder.Decode(&r) != nil {
				return
			}
			requests <- r
		}
	}()
	encoder, reported := json.NewEncoder(out), time.Now()
	progress := func(step, until int) {
		if time.Since(reported) > 200*time.Millisecond {
			reported = time.Now()
			_ = encoder.Encode(reply{Step: step, Until: until}) // If nobody listens, the input has ended too.
		}
	}
	for {
		select {
		case <-working.Done():
			return context.Cause(ctx)
		case asked := <-requests:
			r, err := f.perform(working, asked.Task, machine{threads: asked.Threads, progress: progress})
			answer := reply{Record: &r}
			if err != nil {
				answer = reply{Error: err.Error(), Usage: usage.Is(err)}
			}
			if working.Err() == nil {
				if err := encoder.Encode(answer); err != nil {
					return err
				}
			}
		}
	}
}

// process is a worker in a process of its own, so that a crash or a lack of
// memory costs one trial its last steps and nothing else. It lasts for many tasks.
type process struct {
	folder      *folder
	program     string
	environment []string

	command *exec.Cmd // nil unless it runs
	input   io.WriteCloser
	replies *json.Decoder
	stderr  bytes.Buffer
}

// attempts is how often a run may lose its worker before it counts as failed.
const attempts = 3

var errDied = errors.New("its worker died")

func (p *process) perform(ctx context.Context, t task, m machine) (r record, err error) {
	for range attempts {
		if r, err = p.ask(ctx, t, m); !errors.Is(err, errDied) {
			return r, err
		}
	}
	r = record{task: t, Status: Failed, Reason: fmt.Sprintf("%d times, %v", attempts, err)}
	return r, p.folder.write(r)
}

func (p *process) ask(ctx context.Context, t task, m machine) (record, error) {
	if p.command == nil {
		if err := p.start(); err != nil {
			return record{}, fmt.Errorf("starting a worker: %w", err)
		}
	}
	input := p.input
	defer context.AfterFunc(ctx, func() { _ = input.Close() })()
	for err := json.NewEncoder(input).Encode(request{t, m.threads}); err == nil; {
		var answer reply
		switch err = p.replies.Decode(&answer); {
		case err != nil:
		case answer.Record != nil:
			return *answer.Record, nil
		case answer.Usage:
			return record{}, usage.Errorf("%s", answer.Error)
		case answer.Error != "":
			return record{}, errors.New(answer.Error)
		default:
			m.progress(answer.Step, answer.Until)
		}
	}
	ending := p.stop()
	return record{}, cmp.Or(context.Cause(ctx), fmt.Errorf("%w (%s)", errDied, ending))
}

func (p *process) start() error {
	command := exec.Command(p.program, WorkerCommand, p.folder.dir)
	p.stderr.Reset()
	command.Env, command.Stderr = append(os.Environ(), p.environment...), &p.stderr
	input, err := command.StdinPipe()
	if err != nil {
		return err
	}
	output, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	p.command, p.input, p.replies = command, input, json.NewDecoder(output)
	return nil
}

// stop waits for the worker to save and end, and says how it did.
func (p *process) stop() (ending string) {
	if p.command == nil {
		return ""
	}
	_ = p.input.Close() // It may be closed already.
	ending = fmt.Sprint(p.command.Wait())
	if line, _, _ := strings.Cut(strings.TrimSpace(p.stderr.String()), "\n"); line != "" {
		ending += ": " + line
	}
	p.command = nil
	return ending
}

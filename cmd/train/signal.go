package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// interrupt is the cause of a context that a signal ended.
type interrupt syscall.Signal

func (i interrupt) Error() string { return fmt.Sprintf("stopped by a signal (%v)", syscall.Signal(i)) }
func (i interrupt) status() int   { return exitSignal + int(i) }

// echo is the time within which two signals are one: timeout and many other
// wrappers signal both the process and its group.
const echo = 200 * time.Millisecond

// untilSignal returns a context that SIGINT, SIGTERM or SIGHUP ends. A second signal quits at once.
func untilSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		first, at := <-signals, time.Now()
		// Ctrl-C also ends a tee that reads our output, which must not end the save.
		signal.Ignore(syscall.SIGPIPE)
		cancel(interrupt(first.(syscall.Signal)))
		fmt.Fprintln(os.Stderr, "\nStopping. A second signal quits at once.")
		for next := range signals {
			if time.Since(at) > echo {
				os.Exit(interrupt(next.(syscall.Signal)).status())
			}
		}
	}()
	return ctx
}

package driver_test

import (
	"errors"
	"log"

	"thalweg/cuda/internal/driver"
)

// Work is captured once, and then queued by one call.
func ExampleStream_Capture() {
	context, err := driver.Open(0)
	if err != nil {
		log.Print(err) // it says what is missing
		return
	}
	defer context.Close()
	stream, streamErr := context.NewStream()
	memory, memoryErr := context.Alloc(1024)
	if err := errors.Join(streamErr, memoryErr); err != nil {
		log.Print(err)
		return
	}
	graph, err := stream.Capture(func() error { return stream.Zero(memory, 1024) })
	if err == nil {
		err = errors.Join(stream.Run(graph), stream.Sync())
	}
	log.Print(err)
}

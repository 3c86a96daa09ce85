package driver_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"thalweg/cuda/internal/driver"
	"thalweg/cuda/internal/driver/drivertest"
)

var check = drivertest.Check

func openFirst(t *testing.T) *drivertest.Rig {
	return drivertest.Open(t, drivertest.Devices(t)[0].Ordinal)
}

const addSource = `extern "C" __global__ void __launch_bounds__(32) run(float* x, int count, float step) {
  if (threadIdx.x < count) x[threadIdx.x] += step;
}`

func addHalf(x driver.Pointer) driver.Launch {
	return driver.Launch{Grid: [3]int{1, 1, 1}, Block: [3]int{32, 1, 1}, Args: []uint64{uint64(x), 2, uint64(math.Float32bits(0.5))}}
}

func expect(t *testing.T, r *drivertest.Rig, x driver.Pointer, want ...float32) {
	t.Helper()
	if got := drivertest.Get[float32](r, x, len(want)); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func newEvent(t *testing.T, r *drivertest.Rig) *driver.Event {
	event, err := r.NewEvent()
	check(t, err)
	return event
}

func TestAGraphRunsOnlyWhenQueued(t *testing.T) {
	r := openFirst(t)
	kernel, x := r.Compile(addSource, 0), drivertest.Put(r, []float32{1, 2, 3, 4, 5})
	graph, err := r.Stream.Capture(func() error {
		return errors.Join(r.Stream.Launch(kernel, addHalf(x)), r.Stream.Copy(x+8, x, 4), r.Stream.Zero(x+12, 4))
	})
	check(t, err)
	expect(t, r, x, 1, 2, 3, 4, 5)
	check(t, errors.Join(r.Stream.Run(graph), r.Stream.Run(graph), graph.Close()))
	expect(t, r, x, 2, 3, 2, 0, 5)
}

func TestCaptureRefusesWhatWaitsAndLeavesTheStreamUsable(t *testing.T) {
	r := openFirst(t)
	kernel, x, earlier := r.Compile(addSource, 0), drivertest.Put(r, []float32{1, 2}), newEvent(t, r)
	check(t, r.Stream.Record(earlier))
	for name, call := range map[string]func() error{
		"Sync":  r.Stream.Sync,
		"Alloc": func() error { _, err := r.Alloc(8); return err },
		"Wait":  func() error { return r.Stream.Wait(earlier) },
	} {
		_, err := r.Stream.Capture(func() error {
			check(t, r.Stream.Launch(kernel, addHalf(x)))
			if call() == nil {
				t.Errorf("%s was allowed", name)
			}
			return nil
		})
		expectError(t, err, "cuStreamEndCapture")
	}
	expect(t, r, x, 1, 2)
}

func TestASecondStreamMustRejoinACapture(t *testing.T) {
	r := openFirst(t)
	kernel, x, event := r.Compile(addSource, 0), drivertest.Put(r, []float32{1, 2}), newEvent(t, r)
	side, err := r.NewStream()
	check(t, err)
	fork := func() error {
		return errors.Join(r.Stream.Record(event), side.Wait(event), side.Launch(kernel, addHalf(x)))
	}
	graph, err := r.Stream.Capture(func() error { return errors.Join(fork(), side.Record(event), r.Stream.Wait(event)) })
	check(t, err)
	check(t, r.Stream.Run(graph))
	expect(t, r, x, 1.5, 2.5)
	_, err = r.Stream.Capture(fork)
	expectError(t, err, "cuStreamEndCapture")
}

func TestOnlyAWaitOrdersTwoStreams(t *testing.T) {
	for device, unordered := range map[string]float32{"sm_80": 1, "sm_80,reversed": 7} {
		r := drivertest.Open(t, drivertest.Host(t, device))
		side, err := r.NewStream()
		check(t, err)
		x, y, event := drivertest.Put(r, []float32{1, 7}), drivertest.Put(r, []float32{1, 7}), newEvent(t, r)
		check(t, side.Copy(x, x+4, 4))
		expect(t, r, x, unordered)
		check(t, errors.Join(side.Copy(y, y+4, 4), side.Record(event), r.Stream.Wait(event)))
		expect(t, r, y, 7)
	}
}

func TestEvents(t *testing.T) {
	r := openFirst(t)
	start, end := newEvent(t, r), newEvent(t, r)
	check(t, errors.Join(r.Stream.Record(start), r.Stream.Launch(r.Compile(addSource, 0), addHalf(drivertest.Put(r, []float32{1, 2}))), r.Stream.Record(end)))
	for done := false; !done; {
		var err error
		done, err = end.Done()
		check(t, err)
	}
	if seconds, err := end.Since(start); err != nil || seconds <= 0 {
		t.Errorf("%v seconds, %v", seconds, err)
	}
}

func TestAStepAllocatesNothing(t *testing.T) {
	r := openFirst(t)
	s, x, event := r.Stream, drivertest.Put(r, []float32{1, 2}), newEvent(t, r)
	_, pinned := drivertest.Pinned[float32](r, 1)
	graph, err := s.Capture(func() error { return s.Zero(x, 4) })
	check(t, err)
	if n := testing.AllocsPerRun(20, func() {
		check(t, errors.Join(s.Upload(x, pinned), s.Copy(x+4, x, 4), s.Run(graph), s.Download(pinned, x), s.Record(event), s.Wait(event), event.Sync(), s.Sync()))
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestMistakesAreErrors(t *testing.T) {
	r := openFirst(t)
	kernel, x := r.Compile(addSource, 0), drivertest.Put(r, []float32{1, 2})
	if _, err := r.Alloc(2 * r.Info().Memory); !errors.Is(err, driver.ErrOutOfMemory) {
		t.Errorf("too large an allocation: %v", err)
	}
	if _, err := driver.Open(99); !errors.Is(err, driver.ErrNoDevice) {
		t.Errorf("cuda:99: %v", err)
	}
	wide, hungry := addHalf(x), addHalf(x)
	wide.Block[0], hungry.Shared = 64, 49<<10
	expectError(t, r.Stream.Launch(kernel, wide), "kernel run")
	expectError(t, r.Stream.Launch(kernel, hungry), "kernel run")
	check(t, r.Stream.Launch(r.Compile(addSource, hungry.Shared), hungry))
	expectError(t, r.Stream.Upload(x, make([]byte, 4)), "AllocPinned")
	check(t, r.Free(x))
	expectError(t, r.Free(x), "released twice")
	check(t, r.Close())
	expectError(t, r.Stream.Sync(), "closed")
}

func TestCloseGivesMemoryBack(t *testing.T) {
	ordinal := drivertest.Host(t, "sm_80,small")
	for range 2 {
		r := drivertest.Open(t, ordinal)
		free, err := r.FreeMemory()
		check(t, err)
		if _, err = r.Alloc(free); err != nil || free != r.Info().Memory {
			t.Fatalf("%d bytes are free: %v", free, err)
		}
		check(t, r.Close())
	}
}

func TestAMachineWithoutAGPUIsToldWhatToDo(t *testing.T) {
	_, err := driver.Open(0)
	switch {
	case errors.Is(err, driver.ErrNotBuilt):
		expectError(t, err, "scripts/install")
	case errors.Is(err, driver.ErrNoDriver):
		expectError(t, err, "install the driver")
	default:
		t.Skip("there is a driver")
	}
}

// Package cuda runs plans on an NVIDIA GPU, from the T4 (sm_75) on.
//
// Compiling a program schedules its plan as kernels and cuBLASLt products
// (internal/schedule), has NVRTC compile the kernels that are new, and finds the
// memory. Its first run also captures the launches as a CUDA graph, and each
// later run is one launch of that graph. Sums are in a fixed order, without
// atomics, so a card repeats its results bit for bit.
//
// A [Device] is an [autograd.Queue]: the host goes on while the card works.
// Written values pass through pinned memory, and large ones cross the bus on a
// stream of their own while earlier programs still run.
//
//	card.go      the GPUs that are there, and their precisions
//	program.go   launches, captured as a graph
//	kernels.go   compiling and loading kernels, each once
//	memory.go    variables, constants and the arena
//	transfer.go  copies between host and card
//	profile.go   the time of each launch, and the card's peak
//	planner.go   what programs would cost, without a GPU
//
// The package builds everywhere, but only a build with the tag gpu finds a card.
// scripts/install makes one.
package cuda

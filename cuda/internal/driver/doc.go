// Package driver is the part of the CUDA driver that the back end uses:
// devices, memory, modules, streams, events and graphs.
//
// Calls go through gorgonia.org/cu, and what that lacks is loaded by name. A
// [Context] makes all of its calls from one locked thread, so its methods may
// be called from any goroutine. Those that a training step repeats
// ([Stream.Upload], [Stream.Download], [Stream.Copy], [Stream.Run],
// [Stream.Record], [Stream.Wait] and the Syncs) allocate nothing.
//
// The package builds everywhere. Without the tag gpu, [Devices] and [Open]
// return [ErrNotBuilt].
package driver

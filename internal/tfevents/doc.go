// Package tfevents writes the event files that TensorBoard reads: scalars and
// text, as Event protocol buffers in TFRecord framing.
//
// The Append functions add whole records to a buffer; AppendScalar allocates
// only to grow it. The field numbers are those of TensorBoard's event.proto,
// summary.proto and tensor.proto.
package tfevents

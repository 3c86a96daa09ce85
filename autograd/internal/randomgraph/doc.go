// Package randomgraph draws graphs of odd shapes over all primitives, for the
// tests of derivatives and of devices.
package randomgraph

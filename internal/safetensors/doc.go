// Package safetensors reads and writes the safetensors format: eight bytes of
// header length, a JSON header, then the tensors, row-major and little-endian.
//
// Both directions move one tensor at a time, straight between the file and the
// tensor's own memory, so a model is never held twice. That assumes a
// little-endian machine.
//
// A header is checked against the size of its file before any tensor is
// allocated. Errors in a file's content satisfy usage.Is.
package safetensors

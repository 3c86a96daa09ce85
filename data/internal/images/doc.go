// Package images reads CIFAR-10 batches, IDX files and folders of PNG or JPEG
// images into one store of bytes, which [Open] maps into memory.
//
// Every image in a store has one shape: height, width and channels, channels last.
package images

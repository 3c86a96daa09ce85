// Package table reads CSV and LIBSVM files, and turns their rows into numbers.
//
// [Read] parses one file and decides nothing about its columns. [Learn] looks at
// the training rows and returns a [Schema]: which columns are numbers and which
// categories, and how each is scaled. [Schema.Encode] then reads any rows,
// from those files or from later ones, in that one way.
package table

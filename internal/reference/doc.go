// Package reference gives tests the values that PyTorch, NumPy and SciPy
// computed for the project's models and optimizers, and compares with them.
//
// The files in testdata are embedded, so a test in any package can load them.
// They are float64 (tokens and labels int64) and row-major. Each JSON file
// records the seed and the library versions that made it.
package reference

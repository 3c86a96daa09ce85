// Package run keeps the folder of a training run: its settings, metrics,
// checkpoints and summary. It knows nothing of models or devices.
//
// A [Writer] trains into a folder, whether new or stopped, in three moves:
//
//  1. [Start] locks the folder and checks the settings against it.
//  2. [Writer.From] gives the checkpoint to load, if there is one. A caller
//     that rejects it (its data has changed, say) has altered nothing so far.
//  3. [Writer.Begin] drops whatever was logged after that checkpoint. From here
//     on come [Writer.Log], [Writer.Save] and [Writer.WriteSummary].
//
// [Open] gives a [Folder], which only reads, takes no lock, and works while
// another process trains.
//
// # Steps
//
// Step k names the weights after k updates. The row of step k describes those
// weights, and the checkpoint of step k holds them. A run that resumes from
// that checkpoint keeps the rows before k and logs row k again.
//
// # Crashes
//
// Logs only grow, and a half-written tail is dropped. Every other file is
// written under a temporary name, synced and renamed. Logs are synced before a
// checkpoint appears, so no checkpoint is ahead of its rows. Nothing in a
// folder records where the folder is.
package run

// Package report turns run folders, and what a probe found, into pages. A page
// is one HTML file that needs no network.
//
//   - [Write] puts report.html into the folder of the run being trained.
//   - [Runs] gives the page of any stored run, or an overlay of several.
//   - [Spectrum.HTML] gives the page of a probe.
package report

// Package plot draws a [Chart] for a web page, as PDF, PNG or SVG, and writes
// its numbers as CSV.
//
// A chart is laid out once, as a scene of lines, areas and dots in the unit
// square: that step picks the ranges and ticks, thins long series and clips.
// The page and the printed formats only paint the scene.
//
// Any numbers can be drawn. A value that is not finite, or not positive on a
// log axis, leaves a gap, and a note under the chart counts such values. A long
// series is thinned to the extremes of each column, so a spike is never lost.
package plot

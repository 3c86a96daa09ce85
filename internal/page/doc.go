// Package page writes one HTML file of facts, charts, tables and quoted text.
// The file needs no network, follows the reader's light or dark theme, and fits
// a phone. Every string in a [Page] is shown as text, whatever it holds.
package page

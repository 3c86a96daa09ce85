// Package project holds the tests that concern the whole tree: that imports
// follow the architecture, and that the manual's links and commands work.
package project

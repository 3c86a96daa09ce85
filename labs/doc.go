// Package labs lists the experiments that check a published claim, as the
// command "train lab" offers them.
//
// Each lab is a package below this one, and package lab is the frame that they
// share. To add a lab, write a struct whose fields are its flags and that
// implements [lab.Lab], and give it a field in [Command].
package labs

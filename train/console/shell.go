package console

import (
	"regexp"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w./:+%,@-]+$`)

// ShellWord quotes text for a POSIX shell, if it needs that.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

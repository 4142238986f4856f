package health

import "strings"

// Gist leaves out the words with which stock OCM, and so Pennant, opens a failed rendering.
// They stay in the conditions and in JSON, for the programs that look for them.
func Gist(message string) string {
	return strings.Replace(message, "failed to get manifest from agent interface: ", "", 1)
}

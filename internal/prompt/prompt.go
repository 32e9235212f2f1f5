// Package prompt asks yes-or-no questions in the form that scripts know from Hadoop.
package prompt

import (
	"bufio"
	"fmt"
	"io"
	"strings"
)

// Confirm asks until it gets a yes or a no. The end of input is a no, where Hadoop would ask for ever.
func Confirm(in io.Reader, out io.Writer, question string) bool {
	lines := bufio.NewScanner(in)
	for {
		fmt.Fprint(out, question, " (Y or N) ")
		if !lines.Scan() {
			fmt.Fprintln(out)
			return false
		}
		switch answer := strings.TrimSpace(lines.Text()); strings.ToLower(answer) {
		case "y", "yes":
			return true
		case "n", "no":
			return false
		default:
			fmt.Fprintf(out, "Invalid input: %q\n", answer)
		}
	}
}

package fence

import (
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
)

// Limits on what one command can put into the log.
const (
	maxOutputLines = 100
	maxLineBytes   = 1 << 10
)

// secretWords mark the keys whose values are kept out of the log.
const secretWords = "password passwd secret token credential .auth .acl .key fencing.methods"

// output logs a command's output line by line, without the secrets in its environment.
type output struct {
	logger  *slog.Logger
	secrets []string // Longest first, as one may hold another.

	mu       sync.Mutex
	line     []byte
	overlong bool
	lines    int
	last     string
}

func newOutput(logger *slog.Logger, config map[string]string) *output {
	o := &output{logger: logger}
	for key, value := range config {
		o.hide(key, value)
	}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		o.hide(name, value)
	}
	slices.SortFunc(o.secrets, func(a, b string) int { return len(b) - len(a) })
	return o
}

func (o *output) hide(key, value string) {
	if !isSecret(key) {
		return
	}
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		if line != "" {
			o.secrets = append(o.secrets, line)
		}
	}
}

// isSecret looks at the end of a key, and before each dot, where a suffix may start.
func isSecret(key string) bool {
	key = strings.ToLower(key) + "."
	return slices.ContainsFunc(strings.Fields(secretWords), func(word string) bool {
		switch word {
		case "token", "credential", ".key": // Common inside the names of harmless switches.
			return strings.HasSuffix(key, word+".")
		default:
			return strings.Contains(key, word+".")
		}
	})
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, b := range p {
		switch {
		case b == '\n':
			o.endLineLocked()
		case len(o.line) < maxLineBytes:
			o.line = append(o.line, b)
		default:
			o.overlong = true
		}
	}
	return len(p), nil
}

func (o *output) endLineLocked() {
	text, overlong := strings.TrimSpace(string(o.line)), o.overlong
	o.line, o.overlong = o.line[:0], false
	if text == "" {
		return
	}
	for _, secret := range o.secrets {
		text = strings.ReplaceAll(text, secret, "***")
	}
	if overlong {
		// The cut may have gone through a secret, so the last word goes too.
		text = text[:strings.LastIndexByte(text, ' ')+1] + "[cut]"
	}
	o.last = text
	o.lines++
	if o.lines <= maxOutputLines {
		o.logger.Info("fencing output", "line", text)
	} else if o.lines == maxOutputLines+1 {
		o.logger.Info("further fencing output is not logged", "limit", maxOutputLines)
	}
}

// flush logs an unfinished line, and returns the last line of all.
func (o *output) flush() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.endLineLocked()
	return o.last
}

// explain adds the command's last words to its failure.
func (o *output) explain(err error) error {
	if last := o.flush(); last != "" {
		return fmt.Errorf("%w, after printing %q", err, last)
	}
	return err
}

// Package codes is the registry of the stable names that the controller and
// haadmin give to what they do and find. It generates the runbook's tables:
//
//	go test ./internal/codes -update
package codes

import (
	"context"
	"log/slog"
	"slices"
)

// Code is a stable name. Scripts and alerts read it, so its spelling never changes.
type Code string

// Entry is all that is known of a Code.
type Entry struct {
	Code    Code
	Level   slog.Level // Of the log line that reports it.
	Meaning string
	Remedy  string // What to do. It may be empty if Alert is set.
	Alert   string // The alert whose entry in the runbook has the whole procedure.

	section section
}

// section is the heading under which the runbook lists a code.
type section string

var registry []Entry

// define is the only way to make a Code, so none can lack an entry.
func (s section) define(code Code, level slog.Level, meaning, remedy, alert string) Code {
	registry = append(registry, Entry{Code: code, Level: level, Meaning: meaning, Remedy: remedy, Alert: alert, section: s})
	return code
}

// entry treats a code that it does not know, as from a newer controller, as a warning.
func (c Code) entry() Entry {
	i := slices.IndexFunc(registry, func(e Entry) bool { return e.Code == c })
	if i < 0 {
		return Entry{Code: c, Level: slog.LevelWarn, Remedy: "Look up the code " + string(c) + " in the runbook of that controller's version."}
	}
	return registry[i]
}

// Remedy says what to do about c, in words for a terminal.
func (c Code) Remedy() string {
	e := c.entry()
	switch {
	case e.Alert == "":
		return e.Remedy
	case e.Remedy == "":
		return "See " + e.Alert + " in the runbook."
	}
	return e.Remedy + " See also " + e.Alert + " in the runbook."
}

// Log writes one line that carries c, at the level of c.
func (c Code) Log(log *slog.Logger, message string, args ...any) {
	log.Log(context.Background(), c.entry().Level, message, append([]any{"code", c}, args...)...)
}

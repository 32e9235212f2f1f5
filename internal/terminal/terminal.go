// Package terminal prints for people. Every value that passes through it is
// cleaned, so that no note or remote message can carry an escape sequence.
package terminal

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/term"
)

// Style is the parameter of an SGR escape sequence.
type Style string

// The styles.
const (
	Plain Style = ""
	Bold  Style = "1"
	Bad   Style = "1;31"
	Good  Style = "32"
	Warn  Style = "33"
)

// Text is a string with a style.
type Text struct {
	Style Style
	Text  string
}

// Of gives text the style.
func (s Style) Of(text string) Text { return Text{s, text} }

// Printer writes lines and tables.
type Printer struct {
	Out    io.Writer
	Colour bool
}

// New colours only a terminal, and heeds NO_COLOR.
func New(out io.Writer) Printer {
	return Printer{Out: out, Colour: IsTerminal(out) && os.Getenv("NO_COLOR") == ""}
}

// IsTerminal reports whether out understands escape sequences.
func IsTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// Clean spells out whatever is not a visible character or a space, line ends included.
func Clean(text string) string {
	var clean strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			clean.WriteRune(r)
		} else {
			clean.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return clean.String()
}

// Line prints one line. Only an argument of type Text gets a style.
func (p Printer) Line(format string, args ...any) {
	shown := make([]any, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case Text:
			shown[i] = p.render(arg)
		case int, int64, uint64:
			shown[i] = arg
		default:
			shown[i] = Clean(fmt.Sprint(arg))
		}
	}
	fmt.Fprintf(p.Out, format+"\n", shown...)
}

func (p Printer) render(text Text) string {
	if !p.Colour || text.Style == Plain {
		return Clean(text.Text)
	}
	return "\x1b[" + string(text.Style) + "m" + Clean(text.Text) + "\x1b[0m"
}

// Table prints aligned columns under a header.
func (p Printer) Table(indent string, header []string, rows [][]Text) {
	titles := make([]Text, len(header))
	for i, title := range header {
		titles[i] = Plain.Of(title)
	}
	rows = append([][]Text{titles}, rows...)
	width := func(cell Text) int { return utf8.RuneCountInString(Clean(cell.Text)) }
	widths := make([]int, len(header))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], width(cell))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(p.render(cell) + strings.Repeat(" ", widths[i]-width(cell)+2))
		}
		fmt.Fprintln(p.Out, indent+strings.TrimRight(line.String(), " "))
	}
}

// JSON prints value. It also escapes the control characters that JSON allows raw.
func (p Printer) JSON(value any) error {
	var encoded, safe strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, r := range encoded.String() {
		if r == '\n' || unicode.IsGraphic(r) {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	_, err := io.WriteString(p.Out, safe.String())
	return err
}

// Duration keeps about as many digits as a person reads.
func Duration(d time.Duration) string {
	switch size := d.Abs(); {
	case size >= 10*time.Minute:
		return strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
	case size >= time.Minute:
		return d.Round(time.Second).String()
	case size >= time.Second:
		return d.Round(100 * time.Millisecond).String()
	case size >= 10*time.Millisecond || size == 0:
		return d.Round(time.Millisecond).String()
	}
	return strconv.FormatFloat(d.Seconds()*1000, 'f', 1, 64) + "ms"
}

// Time is local time with its zone.
func Time(t time.Time) string { return t.Local().Format("2006-01-02 15:04:05 MST") }

// Count is a number with its noun, in the plural if need be.
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

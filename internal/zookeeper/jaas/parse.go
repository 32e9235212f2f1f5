package jaas

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// module is one login module of a section.
type module struct {
	class   string
	options map[string]string
}

type token struct {
	text string
	word bool // Else one of { } ; = or, with no text, the end.
	line int
}

// parse reads a login configuration:
//
//	Name { module.Class flag option=value ...; ... }; ...
//
// Its errors give a line and none of the text, which may be a password.
func parse(text string) (map[string][]module, error) {
	tokens, err := tokenize(text)
	if err != nil {
		return nil, err
	}
	p := &parser{tokens: tokens}
	sections := map[string][]module{}
	for p.err == nil && len(p.tokens) > 1 {
		line := p.tokens[0].line
		name := p.word("a section's name")
		if _, seen := sections[name]; seen {
			return nil, fmt.Errorf("line %d: a section of this name came earlier", line)
		}
		p.expect("{")
		sections[name] = nil
		for p.err == nil && !p.accept("}") {
			sections[name] = append(sections[name], p.module())
		}
		p.expect(";")
	}
	return sections, p.err
}

// parser keeps its first error and then stays where it is.
type parser struct {
	tokens []token // The last is the end.
	err    error
}

func (p *parser) module() module {
	m := module{class: p.word("a login module's class or }"), options: map[string]string{}}
	flags := []string{"required", "requisite", "sufficient", "optional"}
	if !slices.Contains(flags, strings.ToLower(p.tokens[0].text)) {
		p.fail(strings.Join(flags, " or "))
	}
	p.word("a flag")
	for p.err == nil && !p.accept(";") {
		name := p.word("an option or ;")
		p.expect("=")
		m.options[name] = p.word("a value")
	}
	return m
}

func (p *parser) fail(wanted string) {
	if p.err == nil {
		p.err = fmt.Errorf("line %d: expected %s", p.tokens[0].line, wanted)
	}
}

func (p *parser) word(what string) string {
	next := p.tokens[0]
	if p.err != nil || !next.word {
		p.fail(what)
		return ""
	}
	p.tokens = p.tokens[1:]
	return next.text
}

func (p *parser) accept(mark string) bool {
	if p.err != nil || p.tokens[0].word || p.tokens[0].text != mark {
		return false
	}
	p.tokens = p.tokens[1:]
	return true
}

func (p *parser) expect(mark string) {
	if !p.accept(mark) {
		p.fail(mark)
	}
}

func tokenize(text string) ([]token, error) {
	const spaces, marks, quotes = " \t\r\n\f", "{};=", `"'`
	var tokens []token
	line := 1
	for text = strings.TrimPrefix(text, "\ufeff"); text != ""; {
		rest := text[1:]
		switch first := text[:1]; {
		case strings.Contains(spaces, first):
		case strings.HasPrefix(text, "//"):
			_, rest, _ = strings.Cut(text, "\n")
		case strings.HasPrefix(text, "/*"):
			var closed bool
			_, rest, closed = strings.Cut(text[2:], "*/")
			if !closed {
				return nil, fmt.Errorf("line %d: the comment is never closed", line)
			}
		case strings.Contains(marks, first):
			tokens = append(tokens, token{text: first, line: line})
		case strings.Contains(quotes, first):
			value, after, err := cutQuoted(text)
			if err != nil {
				return nil, fmt.Errorf("line %d: %w", line, err)
			}
			tokens, rest = append(tokens, token{text: value, word: true, line: line}), after
		case first == "/":
			return nil, fmt.Errorf("line %d: a value that holds / must be quoted", line)
		default:
			end := strings.IndexAny(text, spaces+marks+quotes+"/")
			if end < 0 {
				end = len(text)
			}
			tokens, rest = append(tokens, token{text: text[:end], word: true, line: line}), text[end:]
		}
		line += strings.Count(text[:len(text)-len(rest)], "\n")
		text = rest
	}
	return append(tokens, token{line: line}), nil
}

// cutQuoted takes a quoted string, with its backslash escapes, off the start of text.
func cutQuoted(text string) (value, rest string, err error) {
	const letters, meanings = "abfnrtv", "\a\b\f\n\r\t\v"
	var out []byte
	for i := 1; i < len(text) && text[i] != '\n'; i++ {
		c := text[i]
		if c == text[0] {
			return string(out), text[i+1:], nil
		}
		if c == '\\' && i+1 < len(text) {
			i++
			c = text[i]
			if at := strings.IndexByte(letters, c); at >= 0 {
				c = meanings[at]
			}
		}
		out = append(out, c)
	}
	return "", "", errors.New("the quotation is not closed on its line")
}

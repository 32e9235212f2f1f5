package fence

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// maxCommandBytes bounds the text that is split.
const maxCommandBytes = 16 << 10

// The patterns are compiled at first use, so that commands which never fence do not pay for them.
var (
	// wordOrOperator keeps quoted text, $(...) and a redirection such as 2>&1 within their word.
	wordOrOperator = sync.OnceValue(func() *regexp.Regexp {
		const part = `\\.|"(?:[^"\\]|\\.)*"|'[^']*'|` + "`[^`]*`" + `|\$\((?:[^()]|\([^()]*\))*\)|>&|&>|[^\s;&|()"'\\]`
		return regexp.MustCompile(`(?:` + part + `)+|&&|\|\||\(\)|;\s*\}|[;&|()]`)
	})
	quoted = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"([^"]*)"|'([^']*)'|\\(.)`) })
	// beforeProgram matches an assignment or a redirection.
	beforeProgram = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\w+=|[\d&]?[<>])`) })
)

// split cuts a command into words and operators, and drops the brackets that group them.
// It reports false if a quote is left open or the command is too long.
func split(command string) ([]string, bool) {
	if len(command) > maxCommandBytes || strings.TrimSpace(wordOrOperator().ReplaceAllString(command, "")) != "" {
		return nil, false
	}
	words := wordOrOperator().FindAllString(command, -1)
	return slices.DeleteFunc(words, func(word string) bool {
		closesBlock := word[0] == ';' && strings.HasSuffix(word, "}")
		return closesBlock || slices.Contains([]string{"(", ")", "{", "}"}, word)
	}), true
}

// cutAt returns the runs of words between the operators. None is empty.
func cutAt(words []string, operators ...string) (runs [][]string) {
	for len(words) > 0 {
		end := slices.IndexFunc(words, func(word string) bool { return slices.Contains(operators, word) })
		if end < 0 {
			return append(runs, words)
		}
		if end > 0 {
			runs = append(runs, words[:end])
		}
		words = words[end+1:]
	}
	return runs
}

func last(runs [][]string) []string {
	if len(runs) == 0 {
		return nil
	}
	return runs[len(runs)-1]
}

// programOf returns what one simple command runs, or "" if it runs nothing.
func programOf(words []string) (program string, arguments []string) {
	for i := 0; i < len(words); i++ {
		switch word := words[i]; {
		case strings.HasSuffix(word, ">"):
			i++ // The next word is the file.
		case !beforeProgram().MatchString(word):
			return unquote(word), words[i+1:]
		}
	}
	return "", nil
}

// unquote takes off one layer of quotes and backslashes.
func unquote(word string) string {
	return quoted().ReplaceAllString(word, "$1$2$3")
}

// programs lists what a command runs, in the order written.
func programs(command string) (names []string) {
	words, _ := split(command)
	for _, statement := range cutAt(words, ";", "&", "&&", "||", "|", "!", "if", "then", "elif", "else", "while", "until", "do") {
		if name, _ := programOf(statement); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// abbreviate keeps a command's first program and drops the rest, which may hold a password.
func abbreviate(command string) string {
	names := programs(command)
	switch {
	case len(names) == 0 || strings.ContainsAny(names[0], "(`"):
		return "..."
	case names[0] == strings.TrimSpace(command):
		return names[0]
	}
	return names[0] + " ..."
}

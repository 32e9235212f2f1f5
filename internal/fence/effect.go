package fence

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// effect is what a command's success is worth. Taking a no-op for a fence loses
// data, whereas the reverse only delays a failover, so every doubt is settled
// towards provesNothing. What a script file does is its author's promise.
type effect int

const (
	provesNothing effect = iota // It can exit 0 though no real program did.
	proves                      // It exits 0 only if a real program did.
	fails                       // It never exits 0.
)

const (
	// maxNesting bounds commands quoted within commands, as in ssh host "sh -c '...'".
	maxNesting = 4
	// maxAnalysed bounds the text given to the parser, which recurses.
	maxAnalysed = 16 << 10

	// expansion stands in a word for a part that is known only at run time.
	expansion = "$_"

	// inert programs fence nothing, whatever their arguments.
	inert = `true : echo printf sleep usleep test [ cd pwd set unset export wait read type which hash shift umask
		date hostname id whoami uname uptime logger wall mail mailx sendmail cat tee touch mkdir ls stat head tail
		grep egrep fgrep wc sort cut tr awk sed seq yes expr printenv ps pgrep pidof jps ping nc ncat sync cp rm xargs setsid`
	// wrappers run the command that follows their options.
	wrappers = `sudo doas env nice ionice nohup timeout time command builtin exec stdbuf flock chroot busybox`
	// interpreters run the text that follows their options, or a script.
	interpreters = `sh bash dash ksh zsh ash ssh su runuser eval`
)

func among(names, name string) bool { return slices.Contains(strings.Fields(names), name) }

func parseCommand(command string) (*syntax.File, bool) {
	if len(command) > maxAnalysed {
		return nil, false
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	return file, err == nil
}

func effectOf(command string, depth int) effect {
	file, ok := parseCommand(command)
	if !ok || depth > maxNesting || hasShortcut(file) {
		return provesNothing
	}
	return effectOfList(file.Stmts, depth)
}

// hasShortcut finds ways to end well before, or regardless of, the last command.
func hasShortcut(file *syntax.File) bool {
	all := calls(file)
	for i, words := range all {
		switch name := words[0]; {
		case name == "trap", name == "exit" && !exitsBadly(words), name == "exec" && i < len(all)-1:
			return true
		}
	}
	return slices.ContainsFunc(file.Stmts, func(stmt *syntax.Stmt) bool {
		_, redefines := stmt.Cmd.(*syntax.FuncDecl)
		return redefines
	})
}

func exitsBadly(words []string) bool {
	status, err := strconv.Atoi(words[len(words)-1])
	return err == nil && status%256 != 0
}

// effectOfList trusts only the last statement: bash -e lets many a failure pass.
func effectOfList(list []*syntax.Stmt, depth int) effect {
	if len(list) == 0 {
		return provesNothing
	}
	return effectOfStatement(list[len(list)-1], depth)
}

func effectOfStatement(stmt *syntax.Stmt, depth int) effect {
	if stmt.Negated || stmt.Background {
		return provesNothing
	}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		return effectOfCall(wordsOf(cmd), depth)
	case *syntax.Subshell:
		return effectOfList(cmd.Stmts, depth)
	case *syntax.Block:
		return effectOfList(cmd.Stmts, depth)
	case *syntax.BinaryCmd:
		left, right := effectOfStatement(cmd.X, depth), effectOfStatement(cmd.Y, depth)
		switch cmd.Op {
		case syntax.AndStmt:
			return max(left, right)
		case syntax.OrStmt:
			return min(left, right)
		default: // A pipe has the status of its last command.
			return right
		}
	}
	return provesNothing
}

func effectOfCall(words []string, depth int) effect {
	if len(words) == 0 {
		return provesNothing
	}
	switch name := path.Base(words[0]); {
	case name == "false", name == "exit" && exitsBadly(words):
		return fails
	case name == "exit", words[0] == "", among(inert, name), strings.Contains(name, expansion):
		return provesNothing
	case among(wrappers, name):
		return effectOfCall(afterOptions(name, words[1:]), depth)
	case among(interpreters, name):
		return effectOf(scriptOf(name, words[1:]), depth+1)
	}
	return proves
}

// afterOptions skips a wrapper's own arguments.
func afterOptions(program string, words []string) []string {
	takeValue := map[string]string{
		"sudo": "ughpCDRTU", "doas": "uC", "env": "uC", "nice": "n", "ionice": "cn", "timeout": "sk", "time": "fo",
		"exec": "a", "stdbuf": "ioe", "flock": "wE", "ssh": "BbcDEeFIiJLlmOoPpQRSWw",
	}[program]
	operands := map[string]int{"timeout": 1, "flock": 1, "chroot": 1, "ssh": 1}[program]
	for ; len(words) > 0; words = words[1:] {
		switch word := words[0]; {
		case program == "ssh" && strings.HasPrefix(word, "-f"), program == "command" && strings.EqualFold(word, "-v"):
			return nil // It does not wait for the command, or does not run it.
		case strings.HasPrefix(word, "--") && len(word) > 2 && !strings.Contains(word, "="), program == "flock" && word == "-c":
			return nil // There is no telling where the command starts.
		case strings.HasPrefix(word, "-"):
			if strings.IndexAny(word, takeValue) == len(word)-1 && !strings.HasPrefix(word, "--") && len(words) > 1 {
				words = words[1:]
			}
		case operands > 0:
			operands--
		case program == "ssh" || !strings.Contains(word, "="):
			return words
		}
	}
	return nil
}

// scriptOf returns the text that an interpreter is told to run.
func scriptOf(program string, words []string) string {
	switch program {
	case "eval":
		return strings.Join(words, " ")
	case "ssh":
		return strings.Join(afterOptions(program, words), " ")
	}
	isShell := program != "su" && program != "runuser"
	for i, word := range words {
		isOption := strings.HasPrefix(word, "-")
		switch {
		case isOption && !strings.HasPrefix(word, "--") && strings.Contains(word, "c"):
			if i+1 == len(words) || strings.HasPrefix(words[i+1], "-") {
				return ""
			}
			return words[i+1]
		case !isOption && isShell && (i == 0 || !strings.HasSuffix(words[i-1], "o")):
			return word
		}
	}
	return ""
}

// calls lists the words of every simple command, in the order written.
func calls(file *syntax.File) (all [][]string) {
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			all = append(all, wordsOf(call))
		}
		return true
	})
	return all
}

func wordsOf(call *syntax.CallExpr) []string {
	words := make([]string, len(call.Args))
	for i, word := range call.Args {
		words[i] = unquote(word.Parts)
	}
	return words
}

func unquote(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(strings.ReplaceAll(part.Value, `\`, ""))
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(unquote(part.Parts))
		default:
			text.WriteString(expansion)
		}
	}
	return text.String()
}

// abbreviate keeps a command's first program and drops the rest, which may hold a password.
func abbreviate(command string) string {
	file, ok := parseCommand(command)
	if !ok || len(calls(file)) == 0 {
		return "..."
	}
	program := calls(file)[0][0]
	if program == strings.TrimSpace(command) {
		return program
	}
	return program + " ..."
}

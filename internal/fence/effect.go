package fence

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// effect is what a command's success is worth.
//
// A command is taken at its word, as in Apache's controller, unless it is known to
// succeed without fencing: a listed program gives its exit status, or a listed word
// hides that status. Nobody can tell what any other program does, so doctor prints
// the verdict. The lists err on the long side, since taking a no-op for a fence
// loses writes, whereas the reverse only delays a failover.
type effect int

const (
	provesNothing effect = iota // It can exit 0 though nothing was fenced.
	proves                      // Its author promises that exit status 0 means fenced.
	fails                       // It never exits 0.
)

var (
	// idle programs fence nothing.
	idle = strings.Fields(`true : exit echo printf sleep usleep test [ [[ cd pwd set unset export wait read type which hash shift umask
		date hostname id whoami uname uptime df logger wall mail mailx sendmail cat tee touch mkdir ls stat head tail grep egrep fgrep
		wc sort cut tr awk sed seq yes expr printenv ps pgrep pidof jps ping sync cp rm xargs setsid`)
	// idleWith holds the letter of an option with which a program only looks, does not wait, or runs code that cannot be judged.
	idleWith = map[string]string{"nc": "z", "ncat": "z", "command": "v", "ssh": "f", "python": "c", "python3": "c", "perl": "e"}
	// hidesFailure lists the shell's words that can turn a failure into exit status 0.
	hidesFailure = strings.Fields(`! & if for while until case trap function ()`)
	// wrappers run what their arguments name.
	wrappers = strings.Fields(`sudo doas env nice ionice nohup timeout time command builtin exec stdbuf flock chroot busybox
		sh bash dash ksh zsh ash ssh su runuser eval`)
)

func effectOf(command string) effect {
	words, ok := split(command)
	statements := cutAt(words, ";", "&&", "||", "|")
	if !ok || len(statements) == 0 || slices.ContainsFunc(words, func(word string) bool { return slices.Contains(hidesFailure, word) }) {
		return provesNothing
	}
	for i, words := range statements {
		endsEarly := words[0] == "exec" && i < len(statements)-1
		if endsEarly || words[0] == "exit" && effectOfProgram(words) != fails {
			return provesNothing
		}
	}
	// Of a || b either may give the status, of a && b both must succeed, and of a; b or a | b the last counts.
	weakest := fails
	for _, alternative := range cutAt(words, "||") {
		strongest := provesNothing
		for _, step := range cutAt(last(cutAt(alternative, ";")), "&&") {
			strongest = max(strongest, effectOfProgram(last(cutAt(step, "|"))))
		}
		weakest = min(weakest, strongest)
	}
	return weakest
}

func effectOfProgram(words []string) effect {
	program, arguments := programOf(words)
	name := path.Base(program)
	switch {
	case name == "false", name == "exit" && exitsBadly(arguments):
		return fails
	case program == "", strings.ContainsAny(name, "$`"), slices.Contains(idle, name):
		return provesNothing
	case hasIdleOption(program, arguments):
		return provesNothing
	case slices.Contains(wrappers, name):
		return effectOfWrapped(arguments)
	}
	return proves
}

// effectOfWrapped cannot tell which argument is the command, so none may be idle.
func effectOfWrapped(arguments []string) effect {
	found := provesNothing
	for i, argument := range arguments {
		text := unquote(argument)
		isValue := !strings.Contains(text, " ") && strings.ContainsAny(path.Base(text), "$=")
		isLast := i == len(arguments)-1
		if isLast && strings.HasPrefix(path.Base(text), "$") && !strings.Contains(text, "target_") {
			return provesNothing // It may be the command, and empty.
		}
		isOption := text == "" || strings.ContainsAny(text[:1], "-<>0123456789")
		isWrapper := slices.Contains(wrappers, path.Base(text)) && !hasIdleOption(text, arguments[i+1:])
		if isValue || isOption || isWrapper {
			continue
		}
		effect := effectOfProgram([]string{argument})
		if text != argument { // Quotes may hold a whole command.
			effect = effectOf(text)
		}
		if effect == provesNothing || hasIdleOption(text, arguments[i+1:]) {
			return provesNothing
		}
		found = max(found, effect)
	}
	return found
}

func exitsBadly(arguments []string) bool {
	if len(arguments) == 0 {
		return false
	}
	status, err := strconv.Atoi(arguments[0])
	return err == nil && status%256 != 0
}

func hasIdleOption(program string, arguments []string) bool {
	name := path.Base(program)
	letter, listed := idleWith[name]
	if !listed {
		return false
	}
	afterOption := false
	for _, word := range arguments {
		isOption := strings.HasPrefix(word, "-")
		if isOption && !strings.HasPrefix(word, "--") && strings.Contains(word, letter) {
			return true
		}
		// What follows a host or a script belongs to another program. Only netcat takes options there.
		if !isOption && !afterOption && name != "nc" && name != "ncat" {
			return false
		}
		afterOption = isOption
	}
	return false
}

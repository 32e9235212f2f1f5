package kerberos

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"zkfc/internal/kept"
)

// MaxIncludeDepth bounds nested include and includedir lines, and so ends loops.
const MaxIncludeDepth = 8

// profile is krb5.conf flattened: each relation's path, such as
// "realms EXAMPLE.COM kdc", leads to its values in reading order.
type profile map[string][]string

func (p profile) all(path ...string) []string { return p[strings.Join(path, " ")] }

// first gives the value that counts for a single-valued relation.
func (p profile) first(path ...string) string {
	if values := p.all(path...); len(values) > 0 {
		return values[0]
	}
	return ""
}

func (p profile) readFile(file string, depth int) error {
	if depth > MaxIncludeDepth {
		return fmt.Errorf("includes nest more than %d deep", MaxIncludeDepth)
	}
	text, err := kept.FromDisk("file", file, func() ([]byte, error) { return os.ReadFile(file) })
	if err != nil {
		return err
	}
	var path []string // The section, then each open brace.
	for i, line := range strings.Split(string(text), "\n") {
		path, err = p.readLine(strings.TrimSpace(line), path, depth)
		if err != nil {
			return fmt.Errorf("%s:%d: %w", file, i+1, err)
		}
	}
	return nil
}

func (p profile) readLine(line string, path []string, depth int) ([]string, error) {
	words := strings.Fields(line)
	name, value, isRelation := strings.Cut(line, "=")
	name, value = strings.TrimRight(name, " \t*"), strings.TrimSpace(value)
	switch {
	case line == "" || line[0] == '#' || line[0] == ';' || line == "{":
	case words[0] == "include" && name != "include":
		return path, p.readFile(strings.TrimSpace(line[len(words[0]):]), depth+1)
	case words[0] == "includedir" && name != "includedir":
		return path, p.readDirectory(strings.TrimSpace(line[len(words[0]):]), depth+1)
	case line[0] == '[':
		section, _, closed := strings.Cut(line[1:], "]")
		if !closed {
			return nil, errors.New("section name lacks its ]")
		}
		return []string{section}, nil
	case line[0] == '}':
		if len(path) < 2 {
			return nil, errors.New("} closes nothing")
		}
		return path[:len(path)-1], nil
	case !isRelation || len(path) == 0: // A directive that is not ours, such as "module".
	case strings.HasPrefix(value, "{"), value == "" && len(path) == 1 && path[0] == "realms":
		return append(path, name), nil
	default:
		key := strings.Join(path, " ") + " " + name
		p[key] = append(p[key], strings.Trim(value, `"`))
	}
	return path, nil
}

func (p profile) readDirectory(dir string, depth int) error {
	names, err := kept.FromDisk("directory", dir, func() ([]string, error) { return includedFiles(dir) })
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := p.readFile(filepath.Join(dir, name), depth); err != nil {
			return err
		}
	}
	return nil
}

// includedFiles names the files that MIT's library would read, which leaves out
// editors' and package managers' leftovers.
func includedFiles(dir string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	for _, entry := range entries {
		name := entry.Name()
		wanted := strings.Trim(name, plain) == "" || strings.HasSuffix(name, ".conf") && name[0] != '.'
		if wanted && !entry.IsDir() {
			names = append(names, name)
		}
	}
	return names, err
}

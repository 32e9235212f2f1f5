package conf

import (
	"fmt"
	"os"
	"os/user"
	"strings"

	"zkfc/internal/kept"
)

const (
	// maxSubstitutions is Hadoop's limit on the variables in one value.
	maxSubstitutions = 20
	// MaxValueSize bounds a value once its variables are expanded.
	MaxValueSize = 4 << 20
)

// jvmOptionVariables hold the options that the launcher would give a JVM. Later ones win.
var jvmOptionVariables = []string{"HADOOP_OPTS", "HDFS_ZKFC_OPTS", "HADOOP_ZKFC_OPTS"}

func jvmProperties(lookupEnv func(string) (string, bool)) map[string]string {
	properties := map[string]string{"java.io.tmpdir": "/tmp", "file.separator": "/", "path.separator": ":"}
	for name, variable := range map[string]string{"hadoop.home.dir": "HADOOP_HOME", "hadoop.log.dir": "HADOOP_LOG_DIR", "java.home": "JAVA_HOME"} {
		if text, ok := lookupEnv(variable); ok {
			properties[name] = text
		}
	}
	for _, variable := range jvmOptionVariables {
		options, _ := lookupEnv(variable)
		// The launcher splits at white space and honours no quotes.
		for option := range strings.FieldsSeq(options) {
			if definition, ok := strings.CutPrefix(option, "-D"); ok {
				name, text, _ := strings.Cut(definition, "=")
				properties[name] = text
			}
		}
	}
	return properties
}

// Property returns what a JVM started by Hadoop's launcher would have as the
// system property name. There being no JVM to pass it to, -D sets it too.
func (c *Config) Property(name string) Value {
	if v := c.Get(name); v.Source == SourceCommandLine {
		return v
	}
	text, ok := c.jvmProperty(name)
	return Value{Key: name, Text: text, Source: "the JVM options in the environment", IsSet: ok}
}

func (c *Config) jvmProperty(name string) (string, bool) {
	if text, ok := c.properties[name]; ok {
		return text, true
	}
	switch name {
	case "user.dir":
		dir, err := kept.AtStart("process", "directory", os.Getwd)
		return dir, err == nil
	case "user.name", "user.home":
		// Without cgo this asks /etc/passwd and then $USER and $HOME.
		u, err := kept.AtStart("process", "user", user.Current)
		if err != nil {
			return "?", true // What the JVM says of a user without a name.
		}
		if name == "user.home" {
			return u.HomeDir, true
		}
		return u.Username, true
	}
	return "", false
}

// expand replaces variables from the left and stops at the first unbound one.
func (c *Config) expand(raw string) (string, error) {
	text := raw
	for range maxSubstitutions {
		start, end := firstVariable(text)
		if start < 0 {
			return text, nil
		}
		reference := text[start:end]
		replacement, bound := c.variable(reference[2 : len(reference)-1])
		if !bound {
			return text, nil
		}
		if strings.Contains(replacement, reference) {
			return raw, nil
		}
		if len(text)+len(replacement) > MaxValueSize {
			return raw, fmt.Errorf("it expands to more than %d bytes", MaxValueSize)
		}
		text = text[:start] + replacement + text[end:]
	}
	return raw, fmt.Errorf("its variables are not expanded after %d substitutions; do they refer to each other?", maxSubstitutions)
}

// firstVariable finds the leftmost ${name} whose name holds no $, } or space.
func firstVariable(text string) (start, end int) {
	for from := 0; ; {
		open := strings.Index(text[from:], "${")
		if open < 0 {
			return -1, -1
		}
		start, from = from+open, from+open+2
		length := strings.IndexAny(text[from:], "}$ ")
		if length < 0 {
			return -1, -1
		}
		if length > 0 && text[from+length] == '}' {
			return start, from + length + 1
		}
		from += length
	}
}

func (c *Config) variable(name string) (string, bool) {
	var text string
	var bound bool
	if spec, ok := strings.CutPrefix(name, "env."); ok && spec != "" {
		text, bound = c.environment(spec)
	} else {
		text, bound = c.jvmProperty(name)
	}
	if bound {
		return text, true
	}
	e := c.find(currentName(name))
	return e.text, e.set
}

// environment evaluates X, X-default and X:-default as a shell does.
func (c *Config) environment(spec string) (string, bool) {
	name, fallback, hasFallback := strings.Cut(spec, "-")
	if !hasFallback {
		return c.lookupEnv(name)
	}
	name, alsoIfEmpty := strings.CutSuffix(name, ":")
	if text, ok := c.lookupEnv(name); ok && (text != "" || !alsoIfEmpty) {
		return text, true
	}
	return fallback, true
}

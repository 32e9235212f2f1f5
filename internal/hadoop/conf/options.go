package conf

import (
	"fmt"
	"path/filepath"
	"strings"

	"zkfc/internal/kept"
)

// Options says where the configuration is and what overrides it.
type Options struct {
	Dir       string                      // From --config; "" discovers it as Hadoop's launcher does.
	Files     []string                    // From -conf.
	Defines   []Define                    // From -D and -fs.
	LookupEnv func(string) (string, bool) // Nil means the process's environment.
}

// Define is one -D key=value.
type Define struct{ Key, Value string }

// ParseArgs takes --config and Hadoop's generic options off the front of args
// and returns the rest. Options that only concern MapReduce jobs are dropped.
func ParseArgs(args []string) (Options, []string, error) {
	var opts Options
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		name, value, attached := strings.Cut(strings.TrimPrefix(args[0][1:], "-"), "=")
		if len(name) > 1 && strings.HasPrefix(args[0], "-D") {
			name, value, attached = "D", args[0][2:], true
		}
		switch name {
		case "config", "conf", "D", "fs", "jt", "files", "libjars", "archives", "tokenCacheFile":
		default:
			return opts, args, nil
		}
		if !attached {
			if len(args) == 1 {
				return opts, nil, fmt.Errorf("option %s needs a value", args[0])
			}
			args = args[1:]
			value = args[0]
		}
		args = args[1:]
		switch name {
		case "config":
			opts.Dir = value
		case "conf":
			opts.Files = append(opts.Files, value)
		case "fs":
			opts.Defines = append(opts.Defines, Define{"fs.defaultFS", value})
		case "D":
			key, text, ok := strings.Cut(value, "=")
			if !ok || trim(key) == "" {
				return opts, nil, fmt.Errorf("option -D needs key=value, not %q", key)
			}
			opts.Defines = append(opts.Defines, Define{key, text})
		}
	}
	return opts, args, nil
}

func findDir(dir string, lookupEnv func(string) (string, bool)) (string, error) {
	origin := "--config"
	if dir == "" {
		origin = "HADOOP_CONF_DIR"
		dir, _ = lookupEnv(origin)
	}
	if dir == "" {
		home, _ := lookupEnv("HADOOP_HOME")
		if home == "" {
			return "", nil
		}
		if _, err := kept.Stat(filepath.Join(home, "conf", "hadoop-env.sh")); err == nil {
			return filepath.Join(home, "conf"), nil
		}
		return filepath.Join(home, "etc", "hadoop"), nil
	}
	isDir, err := kept.Stat(dir)
	if err != nil {
		return "", fmt.Errorf("the configuration directory named by %s: %w", origin, err)
	}
	if !isDir {
		return "", fmt.Errorf("%s names %s, which is not a directory; a single file goes after -conf", origin, dir)
	}
	return dir, nil
}

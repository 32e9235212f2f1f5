// Package conf reads Hadoop's XML configuration with the semantics of Hadoop's
// Configuration class, and remembers where each value came from.
package conf

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"zkfc/internal/kept"
)

// Sources of values that no file holds.
const (
	SourceDefault     = "the default"
	SourceCommandLine = "the command line"
)

// Defaults stands in for the two *-default.xml files inside Hadoop's jars.
// They are kept apart because HDFS's are applied after core-site.xml.
type Defaults struct {
	Core, HDFS map[string]string
}

// Config is a loaded configuration. It is safe for concurrent reading.
type Config struct {
	parent     *Config // Consulted for keys that entries lacks.
	entries    map[string]entry
	dir        string
	files      []string
	properties map[string]string
	lookupEnv  func(string) (string, bool)
}

type entry struct {
	key    string // As the user wrote it; differs from the map's key in a view.
	text   string
	source string
	final  bool
	set    bool // False for a key that was declared final without a value.
	hides  string
}

// renamed maps the deprecated keys that matter to a failover controller.
var renamed = map[string]string{
	"dfs.federation.nameservices":   "dfs.nameservices",
	"dfs.federation.nameservice.id": "dfs.nameservice.id",
	"dfs.name.dir":                  "dfs.namenode.name.dir",
	"dfs.name.edits.dir":            "dfs.namenode.edits.dir",
	"dfs.http.address":              "dfs.namenode.http-address",
	"dfs.https.address":             "dfs.namenode.https-address",
	"dfs.permissions":               "dfs.permissions.enabled",
	"dfs.permissions.supergroup":    "dfs.permissions.superusergroup",
	"fs.default.name":               "fs.defaultFS",
}

func currentName(key string) string {
	if current, ok := renamed[key]; ok {
		return current
	}
	return key
}

// Load reads the site files, then opts.Files, then applies opts.Defines.
func Load(opts Options, defaults Defaults) (*Config, error) {
	c := &Config{entries: map[string]entry{}, lookupEnv: opts.LookupEnv}
	if c.lookupEnv == nil {
		c.lookupEnv = os.LookupEnv
	}
	var err error
	c.dir, err = findDir(opts.Dir, c.lookupEnv)
	if err != nil {
		return nil, err
	}
	c.properties = jvmProperties(c.lookupEnv)

	c.applyDefaults(defaults.Core)
	for _, name := range []string{"core-site.xml", "hadoop-site.xml"} {
		if err := c.readOptional(name); err != nil {
			return nil, err
		}
	}
	c.applyDefaults(defaults.HDFS)
	if err := c.readOptional("hdfs-site.xml"); err != nil {
		return nil, err
	}
	for _, path := range opts.Files {
		if err := c.read(path); err != nil {
			return nil, err
		}
	}
	for _, d := range opts.Defines {
		key := currentName(trim(d.Key))
		c.entries[key] = entry{key: key, text: d.Value, source: SourceCommandLine, set: true}
	}
	return c, nil
}

// Resource loads another file of the configuration directory on its own, such
// as ssl-client.xml. A missing file gives an empty configuration.
func (c *Config) Resource(name string) (*Config, error) {
	r := c.View()
	r.parent, r.files = nil, nil
	return r, r.readOptional(name)
}

// WithResource is like Resource, but keys that the file lacks come from c.
func (c *Config) WithResource(name string) (*Config, error) {
	r := c.View()
	return r, r.readOptional(name)
}

// View returns a cheap layer over c, which Set changes without touching c.
func (c *Config) View() *Config {
	v := *c
	v.parent, v.entries, v.files = c, map[string]entry{}, slices.Clip(c.files)
	return &v
}

// Set gives key the value v, which keeps its own key and source for errors.
func (c *Config) Set(key string, v Value) {
	c.entries[key] = entry{key: v.Key, text: v.Text, source: v.Source, set: true, hides: v.Hides}
}

// Dir is the configuration directory, or "" if none was named.
func (c *Config) Dir() string { return c.dir }

// Files lists the files that were read, without those that they include.
func (c *Config) Files() []string { return c.files }

// Get returns the value of key with its variables expanded.
func (c *Config) Get(key string) Value {
	key = currentName(key)
	e := c.find(key)
	if !e.set {
		return Value{Key: key}
	}
	v := Value{Key: e.key, Source: e.source, IsSet: true, Hides: e.hides}
	v.Text, v.err = c.expand(e.text)
	return v
}

// Raw returns every key with its unexpanded value.
func (c *Config) Raw() map[string]string {
	raw := map[string]string{}
	if c.parent != nil {
		raw = c.parent.Raw()
	}
	for key, e := range c.entries {
		if e.set {
			raw[key] = e.text
		}
	}
	return raw
}

func (c *Config) find(key string) entry {
	for ; c != nil; c = c.parent {
		if e, ok := c.entries[key]; ok {
			return e
		}
	}
	return entry{}
}

func (c *Config) applyDefaults(defaults map[string]string) {
	for key, text := range defaults {
		e := entry{key: key, text: text, source: SourceDefault, set: true}
		if old := c.entries[key]; old.set && old.text != text {
			e.hides = old.source
		}
		c.assign(e)
	}
}

func (c *Config) assign(e entry) {
	old := c.find(e.key)
	switch {
	case old.final:
	case e.set:
		c.entries[e.key] = e
	case e.final:
		old.final = true
		c.entries[e.key] = old
	}
}

func (c *Config) readOptional(name string) error {
	if !filepath.IsAbs(name) {
		if c.dir == "" {
			return nil
		}
		name = filepath.Join(c.dir, name)
	}
	if _, err := kept.Stat(name); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return c.read(name)
}

func (c *Config) read(path string) error {
	r := reader{dir: c.dir, assign: c.assign}
	if err := r.readFile(path, 0); err != nil {
		return fmt.Errorf("reading the configuration: %w", err)
	}
	c.files = append(c.files, path)
	return nil
}

// Package conftest holds configuration files that both our reader and Hadoop's are tested on.
package conftest

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"zkfc/internal/hadoop/conf"
)

// The corpus holds files as people save them. TestCorpus checks it against
// our reader and TestCorpusAgainstHadoop against Hadoop's own.

const (
	unset   = "<unset>"
	failure = "<error>"
)

// Sample is a directory of files, and either the values read from it or part of the error.
type Sample struct {
	Name    string
	Files   map[string]string
	Args    string // Generic options; DIR stands for the directory.
	Want    map[string]string
	Refusal string
}

func (s Sample) Arguments(dir string) []string {
	return strings.Fields(strings.ReplaceAll(s.Args, "DIR", dir))
}

func (s Sample) Load(t *testing.T, dir string) (*conf.Config, error) {
	opts, _, err := conf.ParseArgs(s.Arguments(dir))
	if err != nil {
		t.Fatal(err)
	}
	opts.Dir, opts.LookupEnv = dir, Environment(Env)
	return conf.Load(opts, conf.Defaults{HDFS: map[string]string{"dfs.ha.zkfc.port": "8019", "dfs.http.policy": "HTTP_ONLY"}})
}

// Values returns what config holds for the keys of Want.
func (s Sample) Values(config *conf.Config) map[string]string {
	values := map[string]string{}
	for key := range s.Want {
		switch v := config.Get(key); {
		case v.Err() != nil:
			values[key] = failure
		case !v.IsSet:
			values[key] = unset
		default:
			values[key] = v.Text
		}
	}
	return values
}

// Env is the environment in which the samples are read.
var Env = map[string]string{"NODE_ID": "nn2", "EMPTY": ""}

func hdfsSite(text string) map[string]string { return map[string]string{"hdfs-site.xml": text} }

func encoded(label string, e encoding.Encoding, word string) Sample {
	text, err := e.NewEncoder().String(`<?xml version="1.0" encoding="` + label + `"?><!-- ` + word + " -->\n" + Site(Property("k", "/"+word)))
	if err != nil {
		panic(err)
	}
	return Sample{Name: label + " " + word, Files: hdfsSite(text), Want: map[string]string{"k": "/" + word}}
}

func includes(body string) string {
	return `<configuration xmlns:xi="http://www.w3.org/2001/XInclude">` + body + "</configuration>"
}

const fencingLines = "\n\t\tsshfence(hdfs:22)\n\n\t\tshell(/bin/fence ${target_host})\t\n\t"

var Corpus = []Sample{
	{Name: "no declaration", Files: hdfsSite(Site(Property("k", "v"))), Want: map[string]string{"k": "v", "other": unset}},
	{
		Name:  "stylesheet and comments",
		Files: hdfsSite(`<?xml version="1.0"?>` + "\n" + `<?xml-stylesheet type="text/xsl" href="configuration.xsl"?><!-- 集群 é -->` + Site(Property("k", "a<!-- b -->c"))),
		Want:  map[string]string{"k": "ac"},
	},
	{
		Name:  "BOM and CRLF",
		Files: hdfsSite("\uFEFF" + `<?xml version="1.0" encoding="UTF-8"?>` + strings.ReplaceAll(Site(Property("k", "a\nb")), "\n", "\r\n")),
		Want:  map[string]string{"k": "a\nb"},
	},
	encoded("ISO-8859-1", charmap.ISO8859_1, "données"),
	encoded("windows-1252", charmap.Windows1252, "€uro"),
	encoded("windows-1251", charmap.Windows1251, "узел"),
	encoded("GBK", simplifiedchinese.GBK, "集群"),
	encoded("Shift_JIS", japanese.ShiftJIS, "設定"),
	encoded("UTF-16", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "little"),
	encoded("UTF-16", unicode.UTF16(unicode.BigEndian, unicode.UseBOM), "big"),
	{
		Name: "suffixed keys and bare paths",
		Files: hdfsSite(Site(Property("dfs.ha.automatic-failover.enabled.prod", "true"), Property("ha.zookeeper.quorum.prod", "a:1, b:2"),
			Property("dfs.namenode.shared.edits.dir", "/mnt/edits"))),
		Want: map[string]string{
			"dfs.ha.automatic-failover.enabled.prod": "true", "ha.zookeeper.quorum.prod": "a:1, b:2", "ha.zookeeper.quorum": unset,
			"dfs.namenode.shared.edits.dir": "/mnt/edits", "dfs.ha.fencing.methods": unset,
		},
	},
	{Name: "padded fencing lines", Files: hdfsSite(Site(Property("\n k\t", fencingLines))), Want: map[string]string{"k": fencingLines}},
	{
		Name:  "duplicates and empty values",
		Files: hdfsSite(Site(Property("k", "1"), Property("k", "2"), Property("k", ""), Property("space", " "), Property("empty", ""))),
		Want:  map[string]string{"k": "2", "space": " ", "empty": unset},
	},
	{
		Name: "other spellings",
		Files: hdfsSite(Site(`<property name="a" value="1"/><property name="b" value="1"><value>2</value></property><property name="e" value=""/>`,
			`<property><value><![CDATA[x && y]]> &lt; &#65;</value><description>d</description><name>c</name></property>`,
			`<configuration>`+Property("nested", "3")+`</configuration><property><value>nameless</value></property>`)),
		Want: map[string]string{"a": "1", "b": "2", "c": "x && y < A", "e": "", "nested": "3"},
	},
	{
		Name: "final and load order",
		Files: map[string]string{
			"core-site.xml": Site(`<property name="a" value="core" final="true"/><property name="b" value="core" final="true"/>`,
				`<property><name>c</name><value>core</value><final> true</final></property><property name="none" final="true"/>`,
				Property("d", "core"), Property("dfs.ha.zkfc.port", "1"), `<property name="dfs.http.policy" value="HTTPS_ONLY" final="true"/>`),
			"hdfs-site.xml": Site(Property("a", "hdfs"), Property("c", "hdfs"), Property("d", "hdfs"), Property("none", "hdfs")),
			"extra.xml":     Site(Property("a", "extra"), Property("d", "extra"), Property("e", "extra")),
		},
		Args: "-D b=flag -De=flag -conf DIR/extra.xml",
		Want: map[string]string{"a": "core", "b": "flag", "c": "hdfs", "d": "extra", "e": "flag", "none": unset, "dfs.ha.zkfc.port": "8019", "dfs.http.policy": "HTTPS_ONLY"},
	},
	{
		Name:  "deprecated keys",
		Files: hdfsSite(Site(Property("dfs.federation.nameservices", "old"), Property("dfs.name.dir", "/n"), Property("k", "${dfs.name.dir}"))),
		Want:  map[string]string{"dfs.nameservices": "old", "dfs.namenode.name.dir": "/n", "k": "/n"},
	},
	{
		Name: "environment",
		Files: hdfsSite(Site(Property("id", "${env.NODE_ID}"), Property("a", "${env.EMPTY:-d}"), Property("b", "[${env.EMPTY-d}]"),
			Property("c", "${env.ABSENT-d-e}"), Property("d", "${env.ABSENT}"), Property("env.KEY", "key"), Property("e", "${env.KEY}"))),
		Want: map[string]string{"id": "nn2", "a": "d", "b": "[]", "c": "d-e", "d": "${env.ABSENT}", "e": "key"},
	},
	{
		Name: "variables",
		Files: hdfsSite(Site(Property("x", "1"), Property("y1", "in"), Property("nested", "${y${x}}"), Property("stops", "${x}${NAME}${x}"),
			Property("odd", "$x ${} ${a b} $${x} ${x"), Property("self", "a${self}"), Property("ping", "${pong}"), Property("pong", "${ping}"),
			Property("19", strings.Repeat("${x}", 19)), Property("20", strings.Repeat("${x}", 20)), Property("sep", "${file.separator}"))),
		Want: map[string]string{
			"nested": "in", "stops": "1${NAME}${x}", "odd": "$x ${} ${a b} $1 ${x", "self": "a${self}", "ping": failure,
			"19": strings.Repeat("1", 19), "20": failure, "sep": "/",
		},
	},
	{
		Name: "includes",
		Files: map[string]string{
			"hdfs-site.xml": includes(Property("a", "before") + `<xi:include href="parts/one.xml"><xi:fallback>` + Property("unused", "1") +
				`</xi:fallback></xi:include>` + Property("b", "after")),
			"parts/one.xml": includes(Property("a", "one") + Property("b", "one") + `<xi:include href="two.xml"/>`),
			"two.xml":       Property("c", "two"),
		},
		Want: map[string]string{"a": "one", "b": "after", "c": "two", "unused": unset},
	},
	{
		Name: "include beside a -conf file",
		Files: map[string]string{
			"parts/one.xml": includes(`<xi:include href="two.xml"/>`),
			"parts/two.xml": Site(Property("c", "two")),
		},
		Args: "-conf DIR/parts/one.xml",
		Want: map[string]string{"c": "two"},
	},
	{
		Name:  "fallback",
		Files: hdfsSite(includes(`<xi:include href="absent.xml"><xi:fallback>` + Property("k", "fallback") + `</xi:fallback></xi:include>`)),
		Want:  map[string]string{"k": "fallback"},
	},
	{Name: "missing include", Files: hdfsSite(includes(`<xi:include href="absent.xml"/>`)), Refusal: `"absent.xml" does not exist`},
	{Name: "bare ampersand", Files: hdfsSite(Site(Property("k", "a && b"))), Refusal: "hdfs-site.xml:2: malformed XML"},
	{Name: "cut short", Files: hdfsSite("<configuration>" + Property("k", "v")), Refusal: "unexpected EOF"},
	{Name: "empty file", Files: hdfsSite(""), Refusal: "no <configuration>"},
	{Name: "pasted after the end", Files: hdfsSite(Site() + Property("k", "v")), Refusal: "after the end"},
}

func Property(name, value string) string {
	return "<property><name>" + name + "</name><value>" + value + "</value></property>\n"
}

func Site(body ...string) string {
	return "<configuration>\n" + strings.Join(body, "") + "</configuration>\n"
}

// WriteFiles returns a new directory with these files.
func WriteFiles(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func Environment(variables map[string]string) func(string) (string, bool) {
	return func(name string) (string, bool) { text, ok := variables[name]; return text, ok }
}

package conf

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
)

// The corpus holds files as people save them. TestCorpus checks it against
// our reader and TestCorpusAgainstHadoop against Hadoop's own.

const (
	unset   = "<unset>"
	failure = "<error>"
)

type sample struct {
	name    string
	files   map[string]string
	args    string // Generic options; DIR stands for the directory.
	want    map[string]string
	refusal string
}

func (s sample) arguments(dir string) []string {
	return strings.Fields(strings.ReplaceAll(s.args, "DIR", dir))
}

func (s sample) load(t *testing.T, dir string) (*Config, error) {
	opts, _, err := ParseArgs(s.arguments(dir))
	if err != nil {
		t.Fatal(err)
	}
	opts.Dir, opts.LookupEnv = dir, environment(corpusEnv)
	return Load(opts, Defaults{HDFS: map[string]string{"dfs.ha.zkfc.port": "8019", "dfs.http.policy": "HTTP_ONLY"}})
}

func (s sample) values(config *Config) map[string]string {
	values := map[string]string{}
	for key := range s.want {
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

var corpusEnv = map[string]string{"NODE_ID": "nn2", "EMPTY": ""}

func hdfsSite(text string) map[string]string { return map[string]string{"hdfs-site.xml": text} }

func encoded(label string, e encoding.Encoding, word string) sample {
	text, err := e.NewEncoder().String(`<?xml version="1.0" encoding="` + label + `"?><!-- ` + word + " -->\n" + site(property("k", "/"+word)))
	if err != nil {
		panic(err)
	}
	return sample{name: label + " " + word, files: hdfsSite(text), want: map[string]string{"k": "/" + word}}
}

func includes(body string) string {
	return `<configuration xmlns:xi="http://www.w3.org/2001/XInclude">` + body + "</configuration>"
}

const fencingLines = "\n\t\tsshfence(hdfs:22)\n\n\t\tshell(/bin/fence ${target_host})\t\n\t"

var corpus = []sample{
	{name: "no declaration", files: hdfsSite(site(property("k", "v"))), want: map[string]string{"k": "v", "other": unset}},
	{
		name:  "stylesheet and comments",
		files: hdfsSite(`<?xml version="1.0"?>` + "\n" + `<?xml-stylesheet type="text/xsl" href="configuration.xsl"?><!-- 集群 é -->` + site(property("k", "a<!-- b -->c"))),
		want:  map[string]string{"k": "ac"},
	},
	{
		name:  "BOM and CRLF",
		files: hdfsSite("\uFEFF" + `<?xml version="1.0" encoding="UTF-8"?>` + strings.ReplaceAll(site(property("k", "a\nb")), "\n", "\r\n")),
		want:  map[string]string{"k": "a\nb"},
	},
	encoded("ISO-8859-1", charmap.ISO8859_1, "données"),
	encoded("windows-1252", charmap.Windows1252, "€uro"),
	encoded("windows-1251", charmap.Windows1251, "узел"),
	encoded("GBK", simplifiedchinese.GBK, "集群"),
	encoded("Shift_JIS", japanese.ShiftJIS, "設定"),
	encoded("UTF-16", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "little"),
	encoded("UTF-16", unicode.UTF16(unicode.BigEndian, unicode.UseBOM), "big"),
	{
		name: "suffixed keys and bare paths",
		files: hdfsSite(site(property("dfs.ha.automatic-failover.enabled.prod", "true"), property("ha.zookeeper.quorum.prod", "a:1, b:2"),
			property("dfs.namenode.shared.edits.dir", "/mnt/edits"))),
		want: map[string]string{
			"dfs.ha.automatic-failover.enabled.prod": "true", "ha.zookeeper.quorum.prod": "a:1, b:2", "ha.zookeeper.quorum": unset,
			"dfs.namenode.shared.edits.dir": "/mnt/edits", "dfs.ha.fencing.methods": unset,
		},
	},
	{name: "padded fencing lines", files: hdfsSite(site(property("\n k\t", fencingLines))), want: map[string]string{"k": fencingLines}},
	{
		name:  "duplicates and empty values",
		files: hdfsSite(site(property("k", "1"), property("k", "2"), property("k", ""), property("space", " "), property("empty", ""))),
		want:  map[string]string{"k": "2", "space": " ", "empty": unset},
	},
	{
		name: "other spellings",
		files: hdfsSite(site(`<property name="a" value="1"/><property name="b" value="1"><value>2</value></property><property name="e" value=""/>`,
			`<property><value><![CDATA[x && y]]> &lt; &#65;</value><description>d</description><name>c</name></property>`,
			`<configuration>`+property("nested", "3")+`</configuration><property><value>nameless</value></property>`)),
		want: map[string]string{"a": "1", "b": "2", "c": "x && y < A", "e": "", "nested": "3"},
	},
	{
		name: "final and load order",
		files: map[string]string{
			"core-site.xml": site(`<property name="a" value="core" final="true"/><property name="b" value="core" final="true"/>`,
				`<property><name>c</name><value>core</value><final> true</final></property><property name="none" final="true"/>`,
				property("d", "core"), property("dfs.ha.zkfc.port", "1"), `<property name="dfs.http.policy" value="HTTPS_ONLY" final="true"/>`),
			"hdfs-site.xml": site(property("a", "hdfs"), property("c", "hdfs"), property("d", "hdfs"), property("none", "hdfs")),
			"extra.xml":     site(property("a", "extra"), property("d", "extra"), property("e", "extra")),
		},
		args: "-D b=flag -De=flag -conf DIR/extra.xml",
		want: map[string]string{"a": "core", "b": "flag", "c": "hdfs", "d": "extra", "e": "flag", "none": unset, "dfs.ha.zkfc.port": "8019", "dfs.http.policy": "HTTPS_ONLY"},
	},
	{
		name:  "deprecated keys",
		files: hdfsSite(site(property("dfs.federation.nameservices", "old"), property("dfs.name.dir", "/n"), property("k", "${dfs.name.dir}"))),
		want:  map[string]string{"dfs.nameservices": "old", "dfs.namenode.name.dir": "/n", "k": "/n"},
	},
	{
		name: "environment",
		files: hdfsSite(site(property("id", "${env.NODE_ID}"), property("a", "${env.EMPTY:-d}"), property("b", "[${env.EMPTY-d}]"),
			property("c", "${env.ABSENT-d-e}"), property("d", "${env.ABSENT}"), property("env.KEY", "key"), property("e", "${env.KEY}"))),
		want: map[string]string{"id": "nn2", "a": "d", "b": "[]", "c": "d-e", "d": "${env.ABSENT}", "e": "key"},
	},
	{
		name: "variables",
		files: hdfsSite(site(property("x", "1"), property("y1", "in"), property("nested", "${y${x}}"), property("stops", "${x}${NAME}${x}"),
			property("odd", "$x ${} ${a b} $${x} ${x"), property("self", "a${self}"), property("ping", "${pong}"), property("pong", "${ping}"),
			property("19", strings.Repeat("${x}", 19)), property("20", strings.Repeat("${x}", 20)), property("sep", "${file.separator}"))),
		want: map[string]string{
			"nested": "in", "stops": "1${NAME}${x}", "odd": "$x ${} ${a b} $1 ${x", "self": "a${self}", "ping": failure,
			"19": strings.Repeat("1", 19), "20": failure, "sep": "/",
		},
	},
	{
		name: "includes",
		files: map[string]string{
			"hdfs-site.xml": includes(property("a", "before") + `<xi:include href="parts/one.xml"><xi:fallback>` + property("unused", "1") +
				`</xi:fallback></xi:include>` + property("b", "after")),
			"parts/one.xml": includes(property("a", "one") + property("b", "one") + `<xi:include href="two.xml"/>`),
			"two.xml":       property("c", "two"),
		},
		want: map[string]string{"a": "one", "b": "after", "c": "two", "unused": unset},
	},
	{
		name: "include beside a -conf file",
		files: map[string]string{
			"parts/one.xml": includes(`<xi:include href="two.xml"/>`),
			"parts/two.xml": site(property("c", "two")),
		},
		args: "-conf DIR/parts/one.xml",
		want: map[string]string{"c": "two"},
	},
	{
		name:  "fallback",
		files: hdfsSite(includes(`<xi:include href="absent.xml"><xi:fallback>` + property("k", "fallback") + `</xi:fallback></xi:include>`)),
		want:  map[string]string{"k": "fallback"},
	},
	{name: "missing include", files: hdfsSite(includes(`<xi:include href="absent.xml"/>`)), refusal: `"absent.xml" does not exist`},
	{name: "bare ampersand", files: hdfsSite(site(property("k", "a && b"))), refusal: "hdfs-site.xml:2: malformed XML"},
	{name: "cut short", files: hdfsSite("<configuration>" + property("k", "v")), refusal: "unexpected EOF"},
	{name: "empty file", files: hdfsSite(""), refusal: "no <configuration>"},
	{name: "pasted after the end", files: hdfsSite(site() + property("k", "v")), refusal: "after the end"},
}

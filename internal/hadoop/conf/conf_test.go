package conf_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"zkfc/internal/hadoop/conf"
	"zkfc/internal/hadoop/conf/conftest"
)

func TestCorpus(t *testing.T) {
	for _, c := range conftest.Corpus {
		t.Run(c.Name, func(t *testing.T) {
			config, err := c.Load(t, conftest.WriteFiles(t, c.Files))
			if c.Refusal != "" {
				if err == nil || !strings.Contains(err.Error(), c.Refusal) {
					t.Fatalf("got %v, want an error with %q", err, c.Refusal)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(c.Want, c.Values(config)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestLimits(t *testing.T) {
	fanOut := map[string]string{"hdfs-site.xml": conftest.Site(`<include href="0.xml"/>`), "12.xml": conftest.Site()}
	for i := range 12 {
		fanOut[fmt.Sprint(i, ".xml")] = conftest.Site(strings.Repeat(fmt.Sprintf(`<include href="%d.xml"/>`, i+1), 4))
	}
	for want, files := range map[string]map[string]string{
		"include itself":          {"hdfs-site.xml": conftest.Site(`<include href="hdfs-site.xml"/>`)},
		"more than 1000 includes": fanOut,
		"nested more than 64":     {"hdfs-site.xml": strings.Repeat("<a>", 1000)},
		"larger than the limit":   {"hdfs-site.xml": strings.Repeat(" ", conf.MaxFileSize+1)},
		"only local files":        {"hdfs-site.xml": conftest.Site(`<include href="http://127.0.0.1:1/x.xml"/>`)},
	} {
		if _, err := conf.Load(conf.Options{Dir: conftest.WriteFiles(t, files)}, conf.Defaults{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestErrorsNameKeyValueAndFile(t *testing.T) {
	dir := conftest.WriteFiles(t, map[string]string{"core-site.xml": conftest.Site(conftest.Property("a", "1"), conftest.Property("port", "80x"))})
	config, err := conf.Load(conf.Options{Dir: dir}, conf.Defaults{})
	if err != nil {
		t.Fatal(err)
	}
	v := config.Get("port")
	_, err = v.Int(0, 65535)
	if want := `port = "80x" (from ` + dir + `/core-site.xml:3): must be a whole number`; err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
	v.Secret = true
	if _, err = v.Int(0, 65535); strings.Contains(err.Error(), "80x") {
		t.Errorf("a secret shows in %v", err)
	}
}

func TestGetters(t *testing.T) {
	number := func(v conf.Value) (any, error) { return v.Int(math.MinInt32, math.MaxInt32) }
	duration := func(v conf.Value) (any, error) { return v.Duration(time.Second) }
	flag := func(v conf.Value) (any, error) { return v.Bool(true) }
	list := func(v conf.Value) (any, error) { return v.List() }
	for _, c := range []struct {
		get        func(conf.Value) (any, error)
		text, want string
	}{
		{number, " 010\n", "10"}, {number, "0x1F", "31"}, {number, "-0X10", "-16"}, {number, "+7", "7"},
		{number, "10s", "whole number"}, {number, "10,000", "whole number"}, {number, "", "whole number"},
		{number, "2147483648", "too large"}, {number, "99999999999999999999", "too large"}, {number, "-99999999999999999999", "too small"},
		{number, "${PORT}", "${PORT} was never filled in"},
		{duration, "90", "1m30s"}, {duration, "5MS", "5ms"}, {duration, "2m", "2m0s"}, {duration, "1d", "24h0m0s"}, {duration, "-1", "-1s"},
		{duration, "1.5s", "whole number"}, {duration, "5 s", "whole number"}, {duration, "999999999d", "too large"},
		{flag, " FALSE ", "false"}, {flag, " ", "true"}, {flag, "yes", "true or false"},
		{list, " a , b\n\tc,,", "[a b c]"},
	} {
		got, err := c.get(conf.Value{Key: "k", Text: c.text, Source: "f", IsSet: true})
		if err == nil && fmt.Sprint(got) != c.want || err != nil && (!strings.Contains(err.Error(), c.want) || len(c.want) < 9) {
			t.Errorf("%q: got %v, %v; want %s", c.text, got, err, c.want)
		}
	}
}

func TestParseArgs(t *testing.T) {
	opts, rest, err := conf.ParseArgs(strings.Fields("--config d -Da=b=c -D e= -conf x --conf=y -fs hdfs://n -libjars j -ns n -D late=1"))
	want := conf.Options{Dir: "d", Files: []string{"x", "y"}, Defines: []conf.Define{{"a", "b=c"}, {"e", ""}, {"fs.defaultFS", "hdfs://n"}}}
	if diff := cmp.Diff(want, opts); err != nil || diff != "" || strings.Join(rest, " ") != "-ns n -D late=1" {
		t.Errorf("rest %q, error %v, options %s", rest, err, diff)
	}
	for _, bad := range []string{"-conf", "-D novalue", "-D =x"} {
		if _, _, err := conf.ParseArgs(strings.Fields(bad)); err == nil {
			t.Errorf("%s was accepted", bad)
		}
	}
}

func TestFindingTheDirectory(t *testing.T) {
	home, legacy := t.TempDir(), conftest.WriteFiles(t, map[string]string{"conf/hadoop-env.sh": ""})
	for want, variables := range map[string]map[string]string{
		"":                   nil,
		home:                 {"HADOOP_CONF_DIR": home, "HADOOP_HOME": legacy},
		home + "/etc/hadoop": {"HADOOP_HOME": home},
		legacy + "/conf":     {"HADOOP_HOME": legacy},
	} {
		if got, err := conf.FindDir("", conftest.Environment(variables)); got != want || err != nil {
			t.Errorf("%v: got %q, %v; want %q", variables, got, err, want)
		}
	}
	for _, opts := range []conf.Options{{Dir: home + "/absent"}, {Dir: home, Files: []string{home + "/absent"}}} {
		if _, err := conf.Load(opts, conf.Defaults{}); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("%+v: got %v", opts, err)
		}
	}
}

func TestProperties(t *testing.T) {
	config, err := conf.Load(conf.Options{Defines: []conf.Define{{"c", "flag"}, {"uses", "${a}"}}, LookupEnv: conftest.Environment(map[string]string{
		"HADOOP_OPTS": "-Xmx1g -Da=all -Db=all -Dc=all", "HDFS_ZKFC_OPTS": " -Db=zkfc",
	})}, conf.Defaults{})
	if err != nil {
		t.Fatal(err)
	}
	got := []string{config.Property("a").Text, config.Property("b").Text, config.Property("c").Text, config.Get("uses").Text}
	if diff := cmp.Diff([]string{"all", "zkfc", "flag", "all"}, got); diff != "" {
		t.Error(diff)
	}
}

func FuzzLoad(f *testing.F) {
	for _, c := range conftest.Corpus {
		f.Add(c.Files["hdfs-site.xml"])
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "href") && !strings.Contains(text, `href="absent.xml"`) || strings.Count(text, "href") > 1 {
			return // Any other target could be one of this machine's files.
		}
		if err := os.WriteFile(filepath.Join(dir, "hdfs-site.xml"), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		config, err := conf.Load(conf.Options{Dir: dir, LookupEnv: conftest.Environment(conftest.Env)}, conf.Defaults{})
		if err != nil {
			if !strings.Contains(err.Error(), "hdfs-site.xml") {
				t.Fatalf("the error names no file: %v", err)
			}
			return
		}
		for key := range config.Raw() {
			v := config.Get(key)
			_, intErr := v.Int(0, 1)
			_, durationErr := v.Duration(time.Second)
			for _, err := range []error{intErr, durationErr} {
				if named := new(conf.Error); err != nil && (!errors.As(err, &named) || named.Key != key) {
					t.Fatalf("the error does not name %q: %v", key, err)
				}
			}
		}
	})
}

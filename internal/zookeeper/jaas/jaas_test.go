package jaas

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"zkfc/internal/zookeeper"
)

const sample = "\ufeff" + `/* A file as people
   save them. */ Server { a.B optional; };
Client {
  // keyTab="old"
  com.example.First REQUIRED useKeyTab = true keyTab="/etc/a//b;c" principal='nn/h@R'
     note="\"\\\t";
  com.example.Second sufficient;
};`

func TestParse(t *testing.T) {
	sections, err := parse(strings.ReplaceAll(sample, "\n", "\r\n"))
	want := "map[Client:[{com.example.First map[keyTab:/etc/a//b;c note:\"\\\t principal:nn/h@R useKeyTab:true]} {com.example.Second map[]}] Server:[{a.B map[]}]]"
	if got := fmt.Sprint(sections); err != nil || got != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parse(text); err != nil && !strings.HasPrefix(err.Error(), "line ") {
			t.Errorf("%v names no line", err)
		}
	})
}

func load(t *testing.T, text string) (Login, error) {
	t.Helper()
	o := Options{File: filepath.Join(t.TempDir(), "jaas.conf"), Property: func(name string) string { return map[string]string{"user.name": "hdfs"}[name] }}
	if err := os.WriteFile(o.File, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(o)
}

const digestSection = "Client {\norg.apache.zookeeper.server.auth.DigestLoginModule required\n"

func TestLoadRefusesClearly(t *testing.T) {
	for text, want := range map[string]string{
		digestSection + `password="hunter2" };`:   "line 3: expected an option or ;",
		digestSection + `password="hunter2;};`:    "line 3: the quotation",
		digestSection + `password=a hunter2;};`:   "line 3: expected =",
		digestSection + `keyTab=/etc/hunter2;};`:  "must be quoted",
		digestSection + `password="hunter2";}`:    "expected ;",
		digestSection + `password="hunter2";};`:   "username and password",
		digestSection + `password="${hunter}";};`: "option password",
		"Client { a.B needed; };":                 "required or",
		"Client { a.B required; };":               "a.B needs a JVM",
		"A{};\nA{};":                              "line 2",
		"/* open":                                 "never closed",
		strings.Repeat(" ", MaxFileBytes+1):       "larger than",
	} {
		login, err := load(t, text)
		if got := fmt.Sprint(err); login != nil || !strings.Contains(got, want) || !strings.Contains(got, "jaas.conf") || strings.Contains(got, "hunter") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if login, err := load(t, "Other { a.B required; };"); login != nil || err != nil {
		t.Errorf("without the section: %v, %v", login, err)
	}
}

func TestDigestChecksTheServer(t *testing.T) {
	login, err := load(t, digestSection+`username="${user.name}" password="hunter2";};`)
	if err != nil || fmt.Sprint(login) != "DIGEST-MD5 as hdfs" {
		t.Fatalf("got %v, %v", login, err)
	}
	exchange, err := login.Start(t.Context(), "zk")
	if err == nil {
		_, _, err = exchange.Step([]byte(`realm="zk-sasl-md5",nonce="abc"`))
	}
	if err != nil {
		t.Fatal(err)
	}
	if _, done, err := exchange.Step([]byte("rspauth=00")); done || !errors.Is(err, zookeeper.ErrAuthFailed) {
		t.Errorf("a wrong proof gave %v, %v", done, err)
	}
}

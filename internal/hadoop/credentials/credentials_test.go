package credentials

import (
	"crypto/sha1"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"zkfc/internal/hadoop/conf"
)

// testdata/store.jceks has the password "none" and was made with:
//
//	hadoop credential create first -value one -provider localjceks://file/...
//	hadoop credential create ha.zookeeper.auth -value digest:hdfs:pässword -provider ...
//	keytool -genkeypair -alias tls -keyalg EC -storetype jceks ...
const store = "testdata/store.jceks"

func set(key, text string) conf.Value {
	return conf.Value{Key: key, Text: text, Source: "site.xml", IsSet: true}
}

func TestResolve(t *testing.T) {
	path, err := filepath.Abs(store)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "password"), []byte("wrong\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	local := set("path", "jceks://hdfs@nn/skipped.jceks, jceks://file"+dir+"/absent, localjceks://file"+path)
	for _, c := range []struct {
		providers            Providers
		alias, want, refusal string
	}{
		{providers: Providers{Path: local}, alias: "ha.zookeeper.auth", want: "digest:hdfs:pässword"},
		{providers: Providers{Path: local}, alias: "First", want: "one"},
		{providers: Providers{Path: local, ClearText: true}, alias: "other", want: "from the XML"},
		{providers: Providers{Path: local}, alias: "other", want: ""},
		{providers: Providers{Path: local, Dir: dir, PasswordFile: set("file", "password"), Password: "none"}, alias: "first", want: "one"},
		{providers: Providers{Path: local, Dir: dir, PasswordFile: set("file", "password")}, refusal: "wrong password"},
		{providers: Providers{Path: set("path", "jceks://file"+dir+"/password")}, refusal: "not a JCEKS"},
		{providers: Providers{Path: set("path", "bcfks://file/x")}, refusal: "only jceks://"},
	} {
		got, err := c.providers.Resolve(c.alias, set(c.alias, "from the XML"))
		if c.refusal != "" {
			if err == nil || !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("got %v, want an error with %q", err, c.refusal)
			}
		} else if err != nil || got.Text != c.want || !got.Secret {
			t.Errorf("%s: got %+v, %v; want %q", c.alias, got, err, c.want)
		}
	}
}

func TestIndirect(t *testing.T) {
	path := filepath.Join(t.TempDir(), "acl")
	if _, err := Indirect(set("k", "@"+path)); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("a missing file: got %v", err)
	}
	if err := os.WriteFile(path, []byte(" sasl:hdfs:rwcda\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{"@ " + path + "\n": "sasl:hdfs:rwcda", "digest:a@b:c": "digest:a@b:c"} {
		if got, err := Indirect(set("k", text)); err != nil || got.Text != want {
			t.Errorf("%q: got %q, %v", text, got.Text, err)
		}
	}
}

// entries returns the store without its magic number and digest.
func entries(t testing.TB) []byte {
	data, err := os.ReadFile(store)
	if err != nil {
		t.Fatal(err)
	}
	return data[4 : len(data)-sha1.Size]
}

func TestEveryTruncationIsAnError(t *testing.T) {
	body := entries(t)
	for length := range len(body) {
		if _, _, err := findEntry(body[:length], "none", "absent"); err == nil {
			t.Fatalf("%d of %d bytes were accepted", length, len(body))
		}
	}
}

func FuzzStore(f *testing.F) {
	f.Add(entries(f))
	f.Fuzz(func(t *testing.T, body []byte) {
		if secret, found, err := findEntry(body, "none", "absent"); (err != nil || !found) && secret != "" {
			t.Fatalf("a secret came with found=%v and %v", found, err)
		}
	})
}

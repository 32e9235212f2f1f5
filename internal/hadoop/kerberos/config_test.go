package kerberos

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"zkfc/internal/testkit"
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

var check = testkit.Must

var wantError = testkit.WantError

// loadFiles writes files, with $DIR filled in, and loads krb5.conf from among them.
func loadFiles(t testing.TB, files map[string]string) (*Config, error) {
	dir := t.TempDir()
	check(t, os.Mkdir(dir+"/d", 0o755))
	for name, text := range files {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(strings.ReplaceAll(text, "$DIR", dir)), 0o644))
	}
	return LoadConfig(dir + "/krb5.conf")
}

func TestConfigAsDistributionsShipIt(t *testing.T) {
	c := must(loadFiles(t, map[string]string{
		"krb5.conf": `# comment
includedir $DIR/d/
module plugin.so:residual
[logging]
  default = FILE:/var/log/krb5libs.log
[libdefaults]
	default_realm = A.TEST
	dns_canonicalize_hostname = fallback
	default_ccache_name = KEYRING:persistent:%{uid}
	v4_name_convert = {
		host = {
			rcmd = host
		}
	}
	clockskew = 120
	dns_lookup_kdc = off
include $DIR/more
	ticket_lifetime = 10h
[realms]
 A.TEST = {
   kdc = one.a.test
   kdc = [2001:db8::1]:750
   auth_to_local = RULE:[1:$1@$0](^.{1,8}@A.TEST$)s/@.*//
 }
`,
		"d/crypto-policies": "[libdefaults]\npermitted_enctypes = DEFAULT -aes128-cts, camellia256-cts-cmac\n",
		"d/old.rpmsave":     "[libdefaults]\ndefault_realm = WRONG\n",
		"more":              "[realms]\r\nB.TEST =\r\n{\r\nkdc = b:89\r\n}\r\n[domain_realm]\r\n.b.test = B.TEST\r\nx.b.test = X.TEST\r\n",
	}))(t)
	library := c.library()
	kdcs := map[string][]string{}
	for _, realm := range library.Realms {
		kdcs[realm.Realm] = realm.KDC
	}
	if got := fmt.Sprint(kdcs); got != "map[A.TEST:[one.a.test:88 [2001:db8::1]:750] B.TEST:[b:89]]" {
		t.Errorf("KDCs are %s", got)
	}
	d := library.LibDefaults
	if d.Clockskew != 2*time.Minute || d.TicketLifetime != 10*time.Hour || d.DNSLookupKDC || !slices.Equal(d.DefaultTGSEnctypeIDs, []int32{18, 20, 19}) {
		t.Errorf("defaults are %+v", d)
	}
	for host, want := range map[string]string{"nn.dc.B.test": "B.TEST", "x.b.test": "X.TEST", "b.test": "A.TEST", "": "A.TEST"} {
		if got := c.hostRealm(host); got != want {
			t.Errorf("%q is in %s, want %s", host, got, want)
		}
	}
	t.Setenv("KRB5CCNAME", "")
	if path := must(c.ticketCachePath(""))(t); path != fmt.Sprint("/tmp/krb5cc_", os.Getuid()) {
		t.Errorf("the ticket cache is %s", path)
	}
	_, err := c.ticketCachePath("KCM:")
	wantError(t, err, "KRB5CCNAME=FILE:")
}

func TestBadConfigNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"include $DIR/krb5.conf":                       "nest more than",
		"\nincludedir $DIR/absent":                     "krb5.conf:2: open",
		"[realms]\n}":                                  "krb5.conf:2: } closes nothing",
		"[libdefaults]\nclockskew = soon":              "clockskew",
		"[libdefaults]\npermitted_enctypes = rc4-hmac": "only AES",
	} {
		_, err := loadFiles(t, map[string]string{"krb5.conf": text})
		wantError(t, err, want)
	}
}

package kerberos

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-krb5/krb5/iana/etypeID"
	"github.com/go-krb5/krb5/keytab"

	"zkfc/internal/kept/kepttest"
)

func TestAReplacementHasTheNewestGoodKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path, guard := filepath.Join(t.TempDir(), "keytab"), new(kepttest.Guard)
		check := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		writeKeys := func(name string, version uint8) {
			keys := keytab.New()
			check(keys.AddEntry(name, "TEST", "password", time.Now(), version, etypeID.AES128_CTS_HMAC_SHA1_96))
			data, err := keys.Marshal()
			check(err)
			check(os.WriteFile(path, data, 0o600))
		}
		var login *Login
		startUp := func() {
			var err error
			login, err = FromKeytab(&Config{}, "nn/host@TEST", path)
			check(err)
		}
		requireVersion := func(when string, want uint32) {
			t.Helper()
			if got := login.keys().Entries[0].KVNO; got != want {
				t.Errorf("%s: the key's version is %d, want %d", when, got, want)
			}
		}
		writeKeys("nn/host", 1)
		guard.Start(t, startUp)
		writeKeys("nn/host", 2)
		requireVersion("rotated", 2)
		writeKeys("nn/other", 9)
		requireVersion("another host's keytab", 2)
		guard.Start(t, startUp)
		requireVersion("replaced on another host's keytab", 2)

		writeKeys("nn/host", 3)
		guard.Start(t, startUp)
		requireVersion("rotated between two daemons", 3)
		check(os.Remove(path))
		guard.Start(t, startUp)
		requireVersion("replaced with no keytab", 3)
	})
}

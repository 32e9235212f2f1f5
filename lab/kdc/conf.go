package kdc

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

var configurationFiles = map[string]string{
	"krb5.conf": `includedir $DIR/krb5.conf.d/

[libdefaults]
  default_realm = $REALM
  dns_lookup_kdc = false
  dns_lookup_realm = false
  dns_canonicalize_hostname = false
  rdns = false
  udp_preference_limit = 1

[realms]
  $REALM = {
    kdc = $ADDRESS
  }
`,
	// Nothing that Java needs, since JDK 8 ignores includedir.
	"krb5.conf.d/preauth": `[libdefaults]
  spake_preauth_groups = edwards25519
`,
	"kdc.conf": `[kdcdefaults]
  kdc_listen = $ADDRESS
  kdc_tcp_listen = $ADDRESS

[realms]
  $REALM = {
    database_name = $DIR/principal
    key_stash_file = $DIR/stash
    acl_file = $DIR/kadm5.acl
    max_life = $LIFE
    supported_enctypes = aes256-cts-hmac-sha1-96:normal aes128-cts-hmac-sha1-96:normal aes256-cts-hmac-sha384-192:normal
  }

[logging]
  kdc = FILE:$DIR/kdc.log
  default = FILE:$DIR/admin.log
`,
}

func (k *KDC) writeConfiguration(ticketLife time.Duration) error {
	if err := os.MkdirAll(filepath.Join(k.dir, "krb5.conf.d"), 0o755); err != nil {
		return err
	}
	fill := strings.NewReplacer("$DIR", k.dir, "$REALM", k.Realm, "$ADDRESS", k.Address,
		"$LIFE", strconv.Itoa(int(ticketLife.Seconds()))+"s")
	for name, text := range configurationFiles {
		if err := os.WriteFile(filepath.Join(k.dir, name), []byte(fill.Replace(text)), 0o644); err != nil {
			return err
		}
	}
	return nil
}

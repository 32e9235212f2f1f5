package kerberos

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-krb5/krb5/config"
	"github.com/go-krb5/krb5/iana/etypeID"

	"zkfc/internal/resolve"
)

// Config is what krb5.conf says.
type Config struct {
	profile  profile
	defaults config.LibDefaults
}

// LoadConfig reads a colon-separated list of krb5.conf files. An empty list
// means $KRB5_CONFIG, else /etc/krb5.conf.
func LoadConfig(paths string) (*Config, error) {
	paths = cmp.Or(paths, os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf")
	c := &Config{profile: profile{}}
	for _, path := range filepath.SplitList(paths) {
		if err := c.profile.readFile(path, 0); err != nil {
			return nil, fmt.Errorf("reading the Kerberos configuration: %w", err)
		}
	}
	// The library refuses much that MIT's accepts, so it gets only what it needs.
	text := "[libdefaults]\n"
	for _, key := range []struct{ ours, theirs string }{
		{"clockskew", config.ConfigKeyClockSkew}, // The library spells it clock_skew, unlike MIT and Java.
		{"ticket_lifetime", config.ConfigKeyTicketLifetime},
		{"udp_preference_limit", config.ConfigKeyUDPPreferenceLimit},
	} {
		if value := c.profile.first("libdefaults", key.ours); value != "" {
			text += key.theirs + " = " + value + "\n"
		}
	}
	parsed, err := config.NewFromString(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %s", paths, strings.ReplaceAll(err.Error(), config.ConfigKeyClockSkew, "clockskew"))
	}
	c.defaults = parsed.LibDefaults
	c.defaults.DefaultRealm = c.DefaultRealm()
	lookup := strings.ToLower(cmp.Or(c.profile.first("libdefaults", "dns_lookup_kdc"), c.profile.first("libdefaults", "dns_fallback")))
	c.defaults.DNSLookupKDC = !slices.Contains([]string{"false", "no", "n", "0", "off", "nil"}, lookup)
	c.defaults.DefaultTktEnctypeIDs = c.enctypes("default_tkt_enctypes")
	c.defaults.DefaultTGSEnctypeIDs = c.enctypes("default_tgs_enctypes")
	if len(c.defaults.DefaultTktEnctypeIDs) == 0 || len(c.defaults.DefaultTGSEnctypeIDs) == 0 {
		return nil, fmt.Errorf("%s: its enctypes settings allow no AES type, and only AES is supported", paths)
	}
	return c, nil
}

// DefaultRealm is default_realm, which may be empty.
func (c *Config) DefaultRealm() string { return c.profile.first("libdefaults", "default_realm") }

// hostRealm applies [domain_realm], most specific name first.
func (c *Config) hostRealm(host string) string {
	for name := strings.ToLower(host); name != ""; {
		if realm := c.profile.first("domain_realm", name); realm != "" {
			return realm
		}
		if name[0] == '.' {
			name = name[1:]
		} else if dot := strings.IndexByte(name, '.'); dot >= 0 {
			name = name[dot:]
		} else {
			break
		}
	}
	return c.DefaultRealm()
}

// aesTypes are the encryption types that have RFC 4121 tokens, those that
// every JVM knows first.
var aesTypes = []int32{
	etypeID.AES256_CTS_HMAC_SHA1_96, etypeID.AES128_CTS_HMAC_SHA1_96,
	etypeID.AES256_CTS_HMAC_SHA384_192, etypeID.AES128_CTS_HMAC_SHA256_128,
}

// enctypes gives the AES types that a setting allows.
func (c *Config) enctypes(setting string) []int32 {
	list := cmp.Or(c.profile.first("libdefaults", setting), c.profile.first("libdefaults", "permitted_enctypes"), "default")
	var allowed []int32
	for word := range strings.FieldsSeq(strings.ToLower(strings.ReplaceAll(list, ",", " "))) {
		name := strings.TrimLeft(word, "+-")
		for _, id := range aesTypes {
			if name != "default" && name != "aes" && name != strconv.Itoa(int(id)) && etypeID.ETypesByName[name] != id {
				continue
			}
			if word[0] == '-' {
				allowed = slices.DeleteFunc(allowed, func(have int32) bool { return have == id })
			} else if !slices.Contains(allowed, id) {
				allowed = append(allowed, id)
			}
		}
	}
	return allowed
}

const kdcPort = 88

// library makes a configuration for one exchange with a KDC. It is never
// shared, because the library shuffles the lists of KDCs in place.
func (c *Config) library() *config.Config {
	result := &config.Config{LibDefaults: c.defaults}
	for key, addresses := range c.profile {
		path := strings.Split(key, " ")
		if len(path) != 3 || path[0] != "realms" || path[2] != "kdc" {
			continue
		}
		realm := config.Realm{Realm: path[1]}
		for _, address := range addresses {
			address, _, _ = strings.Cut(address, " ")
			// An entry that is no address stays as it is, so that the failure to reach it names it.
			if server, err := resolve.ParseServer(address, kdcPort); err == nil {
				address = server.String()
			}
			realm.KDC = append(realm.KDC, address)
		}
		result.Realms = append(result.Realms, realm)
	}
	return result
}

// ticketCachePath finds the file that kinit writes.
func (c *Config) ticketCachePath(name string) (string, error) {
	uid := strconv.Itoa(os.Getuid())
	configured := strings.NewReplacer("%{uid}", uid, "%{euid}", uid, "%{TEMP}", "/tmp").
		Replace(c.profile.first("libdefaults", "default_ccache_name"))
	if !isFileCache(configured) {
		configured = "" // Java ignores it too, and so users of Hadoop keep a file.
	}
	name = cmp.Or(name, os.Getenv("KRB5CCNAME"), configured, "/tmp/krb5cc_"+uid)
	if !isFileCache(name) {
		return "", fmt.Errorf("ticket cache %s is not a file: set KRB5CCNAME=FILE:/tmp/krb5cc_%s and run kinit again", name, uid)
	}
	return strings.TrimPrefix(name, "FILE:"), nil
}

func isFileCache(name string) bool {
	kind, _, typed := strings.Cut(name, ":")
	return !typed || kind == "FILE" || strings.HasPrefix(name, "/")
}

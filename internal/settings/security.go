package settings

import (
	"zkfc/internal/hadoop/conf"
	"zkfc/internal/hadoop/credentials"
	"zkfc/internal/keystore"
)

// Security is how the cluster authenticates and authorizes.
type Security struct {
	Kerberos         bool
	Authorization    bool     // Whether hadoop-policy.xml is enforced.
	Protection       []string // Of authentication, integrity and privacy, best liked first.
	FallbackToSimple bool
	PrincipalPattern string // A glob for servers' principals, or "".
	AuthToLocal      conf.Value
	MITRules         bool
	Administrators   string // ACL text, in which a leading space matters.
	StaticGroups     string // Users whose groups are not looked up.
	SPNEGO           bool   // Whether NameNodes' web servers want Kerberos.
	Krb5Conf         string // From java.security.krb5.conf, or "".
}

func (r *reader) security() Security {
	s := Security{
		Kerberos:       r.choice(keyAuthentication, "simple", "kerberos") == "kerberos",
		Authorization:  r.flag(keyAuthorization),
		Administrators: r.verbatim(keyAdministrators),
		StaticGroups:   r.verbatim(keyStaticGroups),
		AuthToLocal:    r.value(keyAuthToLocal),
		Krb5Conf:       r.property("java.security.krb5.conf", ""),
	}
	if s.Kerberos {
		s.Protection = r.choices(keyProtection, "authentication", "integrity", "privacy")
		s.FallbackToSimple = r.flag(keyFallback)
		s.PrincipalPattern = r.text(keyServicePattern)
		s.MITRules = r.choice(keyRuleMechanism, "hadoop", "MIT") == "MIT"
		s.SPNEGO = r.text(keyHTTPAuth) != "simple"
	}
	return s
}

// KeyStore is a Java key store. An empty Path means none.
type KeyStore struct {
	keystore.Store
	Setting conf.Value // The key that names it, for errors.
}

// TLSStores are a client's own key and the certificates that it trusts.
type TLSStores struct {
	Key, Trust KeyStore
}

// WebTLS reads ssl-client.xml, for HTTPS to NameNodes.
func (c *Cluster) WebTLS() (TLSStores, error) {
	r := &reader{config: c.Config}
	providers := r.providers(c)
	var err error
	r.config, err = c.Config.Resource(r.text(keyTLSClientFile))
	if err != nil {
		return TLSStores{}, err
	}
	if own := r.value(keyProviders); own.IsSet {
		providers.Path = own
	}
	return TLSStores{
		Key:   r.keyStore(providers, "ssl.client.keystore.location", "ssl.client.keystore.password"),
		Trust: r.keyStore(providers, "ssl.client.truststore.location", "ssl.client.truststore.password"),
	}, r.err()
}

// Policy returns the configuration with hadoop-policy.xml laid over it.
func (c *Cluster) Policy() (*conf.Config, error) {
	r := &reader{config: c.Config}
	name := r.property("hadoop.policy.file", "hadoop-policy.xml")
	if err := r.err(); err != nil {
		return nil, err
	}
	return c.Config.WithResource(name)
}

func (r *reader) keyStore(providers credentials.Providers, location, password string) KeyStore {
	s := KeyStore{Setting: r.config.Get(location)}
	s.Path = r.trimmed(s.Setting)
	if s.Path != "" {
		s.Password = r.secret(providers, password).Text
	}
	return s
}

func (r *reader) providers(c *Cluster) credentials.Providers {
	password, _ := c.LookupEnv(credentials.PasswordVariable)
	return credentials.Providers{
		Path:         r.value(keyProviders),
		PasswordFile: r.value(keyStorePassword),
		Dir:          c.Config.Dir(),
		Password:     password,
		ClearText:    r.flag(keyClearText),
	}
}

func (r *reader) secret(providers credentials.Providers, key string) conf.Value {
	v, err := providers.Resolve(key, r.config.Get(key))
	r.note(err)
	return v
}

// Package jaas turns the JAAS file that a JVM would use into SASL for ZooKeeper.
package jaas

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"

	"zkfc/internal/kept"
	"zkfc/internal/resolve"
	"zkfc/internal/zookeeper"
)

// MaxFileBytes bounds a JAAS file.
const MaxFileBytes = 1 << 20

// Options are the system properties that ZooKeeper's Java client reads.
type Options struct {
	File            string // java.security.auth.login.config
	Section         string // zookeeper.sasl.clientconfig; default Client.
	ServiceName     string // zookeeper.sasl.client.username; default zookeeper.
	ServerPrincipal string // zookeeper.server.principal, if all servers share one.
	ServerRealm     string // zookeeper.server.realm; default the client's.
	Canonicalize    bool   // zookeeper.sasl.client.canonicalize.hostname
	Krb5Conf        string // java.security.krb5.conf; default $KRB5_CONFIG, else /etc/krb5.conf.

	Property func(name string) string // Fills in ${name} in the file's values. Nil knows no name.
	Resolver resolve.Resolver         // For Canonicalize. The zero value is the system's.
}

// Login is the value for zookeeper.Config.SASL.
type Login interface {
	zookeeper.SASL
	// Run keeps credentials for these servers (host:port) ready until ctx ends,
	// so that a reconnect waits for no KDC. A short-lived command can do without.
	Run(ctx context.Context, servers []string, logger *slog.Logger)
}

// Load reads the file, and contacts nobody. With no file named, or no such
// section in it, the Login is nil: a JVM does without SASL then too.
func Load(o Options) (Login, error) {
	if o.File == "" {
		return nil, nil
	}
	o.Section = cmp.Or(o.Section, "Client")
	sections, err := read(strings.TrimPrefix(o.File, "file:"))
	if err != nil {
		return nil, fmt.Errorf("JAAS file %s: %w", o.File, err)
	}
	modules := sections[o.Section]
	if len(modules) == 0 {
		return nil, nil
	}
	login, err := newLogin(modules, o)
	if err != nil {
		return nil, fmt.Errorf("JAAS file %s, section %s: %w", o.File, o.Section, err)
	}
	return login, nil
}

func read(path string) (map[string][]module, error) {
	text, err := kept.ReadFile(path, MaxFileBytes+1)
	if err != nil {
		return nil, err
	}
	if len(text) > MaxFileBytes {
		return nil, fmt.Errorf("it is larger than %d bytes", MaxFileBytes)
	}
	return parse(string(text))
}

// newLogin uses the first module that it knows.
func newLogin(modules []module, o Options) (Login, error) {
	for _, m := range modules {
		var build func(map[string]string, Options) (Login, error)
		switch m.class {
		case "com.sun.security.auth.module.Krb5LoginModule":
			build = newKerberosLogin
		case "org.apache.zookeeper.server.auth.DigestLoginModule":
			build = newDigestLogin
		default:
			continue
		}
		for name, value := range m.options {
			var ok bool
			m.options[name], ok = expand(value, o.Property)
			if !ok {
				return nil, fmt.Errorf("option %s holds a ${property} that is not set", name)
			}
		}
		return build(m.options, o)
	}
	return nil, fmt.Errorf("%s needs a JVM; use com.sun.security.auth.module.Krb5LoginModule or org.apache.zookeeper.server.auth.DigestLoginModule", modules[0].class)
}

func expand(value string, property func(string) string) (string, bool) {
	var expanded strings.Builder
	for {
		before, rest, _ := strings.Cut(value, "${")
		name, after, closed := strings.Cut(rest, "}")
		if !closed {
			return expanded.String() + value, true
		}
		var filling string
		if name == "/" {
			filling = "/"
		} else if property != nil {
			filling = property(name)
		}
		if filling == "" {
			return "", false
		}
		expanded.WriteString(before + filling)
		value = after
	}
}

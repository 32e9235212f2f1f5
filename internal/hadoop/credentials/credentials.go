// Package credentials finds the secrets that Hadoop keeps outside its XML: in
// credential stores, and in files named with a leading @.
package credentials

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"strings"

	"zkfc/internal/hadoop/conf"
	"zkfc/internal/kept"
)

// MaxFileSize bounds a credential store, a password file and an @file.
const MaxFileSize = 4 << 20

// PasswordVariable names the environment variable with the stores' password.
const PasswordVariable = "HADOOP_CREDSTORE_PASSWORD"

// Providers is a list of credential stores and the way to open them.
type Providers struct {
	Path         conf.Value // Comma-separated provider URIs.
	PasswordFile conf.Value // Relative to Dir.
	Dir          string     // The configuration directory.
	Password     string     // From PasswordVariable; wins over PasswordFile.
	ClearText    bool       // Whether the XML's value counts when no store has the alias.
}

// Resolve returns the secret stored under alias, or else v itself. The
// result is marked secret.
func (p Providers) Resolve(alias string, v conf.Value) (conf.Value, error) {
	uris, err := p.Path.List()
	if err != nil {
		return conf.Value{}, err
	}
	for _, uri := range uris {
		secret, found, err := p.lookup(uri, alias)
		if err != nil {
			return conf.Value{}, p.Path.Errorf("looking up %s in %s: %w", alias, uri, err)
		}
		if found {
			return conf.Value{Key: alias, Text: secret, Source: uri, IsSet: true, Secret: true}, nil
		}
	}
	if !p.ClearText {
		v = conf.Value{Key: v.Key}
	}
	v.Secret = true
	return v, v.Err()
}

func (p Providers) lookup(uri, alias string) (string, bool, error) {
	u, err := url.Parse(uri)
	switch {
	case err != nil:
		return "", false, err
	case u.Scheme == "user", u.Host == "hdfs", u.User.Username() == "hdfs":
		// A daemon has no job credentials, and HDFS cannot serve until a NameNode is elected.
		return "", false, nil
	case u.Scheme != "jceks" && u.Scheme != "localjceks" || u.Host != "file":
		return "", false, errors.New("only jceks://file/PATH and localjceks://file/PATH stores can be read")
	}
	data, err := readFile(u.Path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 {
		return "", false, nil // Hadoop takes this for a store that is still empty.
	}
	if err != nil {
		return "", false, err
	}
	password, err := p.password()
	if err != nil {
		return "", false, err
	}
	return findSecretOnce(data, password, strings.ToLower(alias))
}

// findSecretOnce spares a replacement daemon the decryption, which is slow by design while its lease runs.
func findSecretOnce(store []byte, password, alias string) (string, bool, error) {
	type result struct {
		Secret []byte
		Found  bool
	}
	inputs := fmt.Sprintf("%s %x %x", alias, sha256.Sum256(store), sha256.Sum256([]byte(password)))
	r, err := kept.AtStart("secret", inputs, func() (result, error) {
		secret, found, err := findSecret(store, password, alias)
		return result{[]byte(secret), found}, err
	})
	return string(r.Secret), r.Found, err
}

func (p Providers) password() (string, error) {
	if p.Password != "" {
		return p.Password, nil
	}
	name, err := p.PasswordFile.Trimmed()
	if err != nil || name == "" {
		return "none", err
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(p.Dir, name)
	}
	data, err := readFile(name)
	if err != nil {
		return "", p.PasswordFile.Errorf("%w", err)
	}
	return strings.TrimSpace(string(data)), nil
}

// Indirect replaces a value of the form @path with that file's trimmed text.
func Indirect(v conf.Value) (conf.Value, error) {
	path, ok := strings.CutPrefix(strings.TrimSpace(v.Text), "@")
	if !ok {
		return v, nil
	}
	path = strings.TrimSpace(path)
	data, err := readFile(path)
	if err != nil {
		return v, v.Errorf("%w", err)
	}
	v.Text, v.Source = strings.TrimSpace(string(data)), path
	return v, nil
}

func readFile(path string) ([]byte, error) {
	data, err := kept.ReadFile(path, MaxFileSize+1)
	if err == nil && len(data) > MaxFileSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d bytes", path, MaxFileSize)
	}
	return data, err
}

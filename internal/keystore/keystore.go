// Package keystore reads the TLS key and trust stores that Java programs use:
// JKS, PKCS12 and PEM. A file's content decides its format, not its name.
package keystore

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"

	"zkfc/internal/kept"
)

// MaxFileBytes is many times the size of a bundle of all public authorities.
const MaxFileBytes = 8 << 20

// Store is a file and its password. A key in it must have the same password.
type Store struct {
	Path     string
	Password string `json:"-"`
}

// String hides the password.
func (s Store) String() string { return s.Path }

// GoString hides the password.
func (s Store) GoString() string { return s.Path }

// ClientTLS configures a client that presents the key in keys and trusts the
// certificates in trust. Without a path, it presents none, or trusts the system's.
func ClientTLS(keys, trust Store) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	var err error
	if keys.Path != "" {
		config.Certificates, err = keys.Identities()
		if err != nil {
			return nil, err
		}
	}
	if trust.Path != "" {
		config.RootCAs, err = trust.Trusted()
		if err != nil {
			return nil, err
		}
	}
	return config, nil
}

// Identities returns each private key with its certificate chain: at least one.
func (s Store) Identities() ([]tls.Certificate, error) {
	content, err := s.read()
	if err == nil && len(content.identities) == 0 {
		err = errors.New("it holds no private key with a certificate")
	}
	if err != nil {
		return nil, fmt.Errorf("key store %s: %w", s.Path, err)
	}
	return content.identities, nil
}

// Trusted returns the certificates to trust. As in Java, a key's own certificate is one.
func (s Store) Trusted() (*x509.CertPool, error) {
	content, err := s.read()
	if err == nil && len(content.trusted) == 0 {
		err = errors.New("it holds no certificate")
	}
	if err != nil {
		return nil, fmt.Errorf("trust store %s: %w", s.Path, err)
	}
	pool := x509.NewCertPool()
	for _, certificate := range content.trusted {
		pool.AddCert(certificate)
	}
	return pool, nil
}

func (s Store) read() (*content, error) {
	data, err := kept.ReadFile(s.Path, MaxFileBytes+1)
	switch {
	case err != nil:
		return nil, err
	case len(data) > MaxFileBytes:
		return nil, fmt.Errorf("it is larger than %d bytes", MaxFileBytes)
	case bytes.HasPrefix(data, []byte(magicJKS)):
		return decodeJKS(data, s.Password)
	case bytes.HasPrefix(data, []byte(magicJCEKS)):
		return nil, errors.New("JCEKS is not supported for TLS; " + convertAdvice)
	case bytes.Contains(data, []byte(magicPEM)):
		return decodePEM(data)
	case bytes.HasPrefix(data, []byte(magicDER)):
		return decodePKCS12(data, s.Password)
	default:
		return nil, errors.New("it is neither JKS, PKCS12 nor PEM")
	}
}

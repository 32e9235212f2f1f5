package keystore

import (
	"bytes"
	"crypto/sha1"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
	"unicode/utf16"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"
)

const (
	magicJKS   = "\xfe\xed\xfe\xed"
	magicJCEKS = "\xce\xce\xce\xce"
	magicPEM   = "-----BEGIN "
	magicDER   = "\x30"

	convertAdvice = "convert it with keytool -importkeystore -deststoretype PKCS12"
)

var errPassword = errors.New("the password is wrong or the file is damaged")

type content struct {
	identities []tls.Certificate
	trusted    []*x509.Certificate
}

func (c *content) trust(der []byte) error {
	certificate, err := x509.ParseCertificate(der)
	if err == nil {
		c.trusted = append(c.trusted, certificate)
	}
	return err
}

func decodeJKS(data []byte, password string) (*content, error) {
	// The library allocates whatever a length field asks for before it checks the digest.
	if !jksIntact(data, password) {
		return nil, errPassword
	}
	store := jks.New(jks.WithOrderedAliases(), jks.WithCaseExactAliases())
	if err := store.Load(bytes.NewReader(data), []byte(password)); err != nil {
		return nil, fmt.Errorf("%w; %s", err, convertAdvice)
	}
	c := &content{}
	for _, alias := range store.Aliases() {
		if err := c.addJKSEntry(store, alias, password); err != nil {
			return nil, fmt.Errorf("entry %q: %w", alias, err)
		}
	}
	return c, nil
}

// jksIntact checks the digest that ends a JKS file: of the password in UTF-16, a fixed phrase, and the rest.
func jksIntact(data []byte, password string) bool {
	end := max(0, len(data)-sha1.Size)
	var signed []byte
	for _, unit := range utf16.Encode([]rune(password)) {
		signed = binary.BigEndian.AppendUint16(signed, unit)
	}
	digest := sha1.Sum(append(append(signed, "Mighty Aphrodite"...), data[:end]...))
	return bytes.Equal(digest[:], data[end:])
}

func (c *content) addJKSEntry(store jks.KeyStore, alias, password string) error {
	if store.IsTrustedCertificateEntry(alias) {
		entry, err := store.GetTrustedCertificateEntry(alias)
		if err != nil {
			return err
		}
		return c.trust(entry.Certificate.Content)
	}
	entry, err := store.GetPrivateKeyEntry(alias, []byte(password))
	if err != nil {
		return fmt.Errorf("its key must have the store's password: %w", err)
	}
	key, err := x509.ParsePKCS8PrivateKey(entry.PrivateKey)
	if err != nil || len(entry.CertificateChain) == 0 {
		return err
	}
	identity := tls.Certificate{PrivateKey: key}
	for _, certificate := range entry.CertificateChain {
		identity.Certificate = append(identity.Certificate, certificate.Content)
	}
	c.identities = append(c.identities, identity)
	return c.trust(identity.Certificate[0])
}

func decodePKCS12(data []byte, password string) (*content, error) {
	trusted, err := pkcs12.DecodeTrustStore(data, password)
	if err == nil {
		return &content{trusted: trusted}, nil
	}
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return nil, errPassword
	}
	key, first, others, err := pkcs12.DecodeChain(data, password)
	if err != nil {
		return nil, fmt.Errorf("as PKCS12 it must hold one key, or only certificates added by keytool: %w", err)
	}
	identity := tls.Certificate{PrivateKey: key, Certificate: [][]byte{first.Raw}}
	for _, certificate := range others {
		identity.Certificate = append(identity.Certificate, certificate.Raw)
	}
	return &content{identities: []tls.Certificate{identity}, trusted: append(others, first)}, nil
}

func decodePEM(data []byte) (*content, error) {
	c := &content{}
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		switch {
		case block.Type == "CERTIFICATE":
			if err := c.trust(block.Bytes); err != nil {
				return nil, err
			}
		case strings.Contains(block.Type+block.Headers["Proc-Type"], "ENCRYPTED"):
			return nil, errors.New("an encrypted PEM key is not supported; convert it with openssl pkcs12 -export")
		case strings.HasSuffix(block.Type, "PRIVATE KEY"):
			identity, err := tls.X509KeyPair(data, data)
			if err != nil {
				return nil, err
			}
			c.identities = []tls.Certificate{identity}
		}
	}
	return c, nil
}

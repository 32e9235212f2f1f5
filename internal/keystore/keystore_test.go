package keystore

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"

	"zkfc/internal/testkit"
)

// Stores made by keytool itself are tested against a real server, in package zookeeper.

const password = "hunter2"

var must = testkit.Must

func storeOf(t *testing.T, data []byte, password string) Store {
	t.Helper()
	s := Store{Path: filepath.Join(t.TempDir(), "store"), Password: password}
	must(t, os.WriteFile(s.Path, data, 0o600))
	return s
}

// stores returns one key and its certificate in every format.
func stores(t *testing.T) (ed25519.PrivateKey, *x509.Certificate, map[string][]byte) {
	t.Helper()
	public, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, key)
	must(t, err)
	certificate, err := x509.ParseCertificate(der)
	must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	asPKCS12, err := pkcs12.Modern.Encode(key, certificate, nil, password)
	must(t, err)
	var asJKS bytes.Buffer
	store := jks.New()
	must(t, store.SetPrivateKeyEntry("a", jks.PrivateKeyEntry{PrivateKey: keyDER, CertificateChain: []jks.Certificate{{Type: "X.509", Content: der}}}, []byte(password)))
	must(t, store.Store(&asJKS, []byte(password)))
	asPEM := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})...)
	return key, certificate, map[string][]byte{"JKS": asJKS.Bytes(), "PKCS12": asPKCS12, "PEM": asPEM}
}

func TestFormats(t *testing.T) {
	key, certificate, files := stores(t)
	want := x509.NewCertPool()
	want.AddCert(certificate)
	for format, data := range files {
		s := storeOf(t, data, password)
		config, err := ClientTLS(s, s)
		must(t, err)
		if got := config.Certificates[0]; !key.Equal(got.PrivateKey) || !bytes.Equal(got.Certificate[0], certificate.Raw) || !config.RootCAs.Equal(want) {
			t.Errorf("%s gave another key or certificate", format)
		}
	}
}

func TestBadStores(t *testing.T) {
	_, certificate, files := stores(t)
	for _, test := range []struct {
		data []byte
		want string
	}{
		{files["JKS"], "password is wrong"},
		{files["PKCS12"], "password is wrong"},
		{files["JKS"][:10], "damaged"},
		{files["PKCS12"][:100], "PKCS12"},
		{nil, "neither"},
		{[]byte(magicJCEKS), "keytool -importkeystore"},
		{pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY"}), "encrypted"},
		{pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw}), "no private key"},
		{make([]byte, MaxFileBytes+1), "larger"},
	} {
		s := storeOf(t, test.data, "hunter3")
		_, err := s.Identities()
		if got := fmt.Sprintf("%v %v %#v", err, s, s); err == nil || !strings.Contains(err.Error(), s.Path) || !strings.Contains(got, test.want) || strings.Contains(got, "hunter") {
			t.Errorf("got %s, want %q", got, test.want)
		}
	}
}

package zookeeper

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"strings"
)

// secure runs the TLS handshake with host, and closes socket if it fails.
func secure(ctx context.Context, socket net.Conn, template *tls.Config, host string) (net.Conn, error) {
	config := template.Clone()
	if config.ServerName == "" {
		config.ServerName = host
	}
	if !config.InsecureSkipVerify && config.VerifyConnection == nil {
		// Go's own check is replaced, not dropped.
		config.InsecureSkipVerify = true
		config.VerifyConnection = func(state tls.ConnectionState) error {
			return verifyServer(state.PeerCertificates, config.RootCAs, config.ServerName)
		}
	}
	secured := tls.Client(socket, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		hangUp(socket)
		return nil, fmt.Errorf("TLS: %w", err)
	}
	return secured, nil
}

// verifyServer is Go's check, except that the common name counts if there are no
// alternative names. Java allows that, and keytool makes such certificates by default.
func verifyServer(chain []*x509.Certificate, roots *x509.CertPool, host string) error {
	leaf := *chain[0]
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	if _, err := leaf.Verify(options); err != nil {
		return err
	}
	if len(leaf.DNSNames)+len(leaf.IPAddresses) == 0 {
		if strings.EqualFold(leaf.Subject.CommonName, host) {
			return nil
		}
		leaf.DNSNames = []string{leaf.Subject.CommonName} // It may be a wildcard.
	}
	return leaf.VerifyHostname(host)
}

// hangUp closes a socket without TLS's farewell, which can block for seconds.
func hangUp(socket net.Conn) {
	if secured, ok := socket.(*tls.Conn); ok {
		socket = secured.NetConn()
	}
	_ = socket.Close()
}

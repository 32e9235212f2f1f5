package namenode

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"

	"zkfc/internal/hadoop/ipc"
)

// MaxJMXReplyBytes bounds one reply. Those asked for here are under 1 KiB.
const MaxJMXReplyBytes = 1 << 20

// JMXOptions says how to reach a NameNode's web server.
type JMXOptions struct {
	// User is sent as user.name, for simple authentication.
	User string
	// Negotiate makes a SPNEGO token for HTTP/<host>. Nil without Kerberos.
	Negotiate func(ctx context.Context, host string) ([]byte, error)
	// TLS applies to https URLs. Nil trusts the system's roots.
	TLS  *tls.Config
	Dial ipc.DialFunc
}

// JMX reads single attributes, over a connection and a login cookie that it
// keeps between requests. Bound each request with wait.Timeout.Context.
type JMX struct {
	baseURL string
	options JMXOptions
	http    *http.Client
}

// NewJMX takes a URL such as "https://host:9871". It does no I/O.
func NewJMX(baseURL string, options JMXOptions) *JMX {
	jar, _ := cookiejar.New(nil) // Cannot fail without options.
	return &JMX{strings.TrimSuffix(baseURL, "/"), options, &http.Client{
		Jar: jar,
		Transport: &http.Transport{
			DialContext: options.Dial, TLSClientConfig: options.TLS,
			DisableCompression: true, MaxResponseHeaderBytes: MaxJMXReplyBytes,
		},
		// Another server's answer would not be about this NameNode.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Close drops the idle connections.
func (j *JMX) Close() error {
	j.http.CloseIdleConnections()
	return nil
}

// attribute reads one attribute. Asking for a whole bean would have the
// NameNode compute every other one, some under its lock.
func attribute[T any](ctx context.Context, j *JMX, bean, name string) (T, error) {
	var value T
	body, err := j.fetch(ctx, bean+"::"+name)
	if err == nil {
		err = decodeAttribute(body, name, &value)
	}
	if err != nil {
		return value, fmt.Errorf("reading %s from %s/jmx: %w", name, j.baseURL, ipc.Explain(ctx, err))
	}
	return value, nil
}

func decodeAttribute(body []byte, name string, value any) error {
	var reply struct{ Beans []map[string]json.RawMessage }
	if err := json.Unmarshal(body, &reply); err != nil {
		return err
	}
	if len(reply.Beans) == 0 || reply.Beans[0][name] == nil || string(reply.Beans[0][name]) == "null" {
		return errors.New("the NameNode does not publish it; it may still be starting")
	}
	return json.Unmarshal(reply.Beans[0][name], value)
}

func (j *JMX) fetch(ctx context.Context, query string) ([]byte, error) {
	parameters := url.Values{"get": {query}}
	if j.options.User != "" {
		parameters.Set("user.name", j.options.User)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, j.baseURL+"/jmx?"+parameters.Encode(), nil)
	if err != nil {
		return nil, err
	}
	body, err := j.do(request.Clone(ctx))
	if !errors.Is(err, errNegotiate) || j.options.Negotiate == nil {
		return body, err
	}
	token, err := j.options.Negotiate(ctx, request.URL.Hostname())
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Negotiate "+base64.StdEncoding.EncodeToString(token))
	return j.do(request)
}

var errNegotiate = errors.New("the web server wants a Kerberos login (SPNEGO)")

func (j *JMX) do(request *http.Request) ([]byte, error) {
	response, err := j.http.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // Without the URL, which the caller names.
	}
	defer response.Body.Close()
	// Read refusals to their end too, so that the connection can be kept.
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxJMXReplyBytes+1))
	switch {
	case response.StatusCode == http.StatusUnauthorized && strings.HasPrefix(response.Header.Get("WWW-Authenticate"), "Negotiate"):
		return nil, errNegotiate
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("HTTP status %s", response.Status)
	case len(body) > MaxJMXReplyBytes:
		return nil, fmt.Errorf("the reply exceeds %d bytes", MaxJMXReplyBytes)
	}
	return body, err
}

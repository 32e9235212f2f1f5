package jaas

import (
	"context"
	"crypto/md5"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strings"

	"zkfc/internal/zookeeper"
)

// Every ZooKeeper server has this name under DIGEST-MD5.
const (
	digestRealm = "zk-sasl-md5"
	digestURI   = "zookeeper/" + digestRealm
)

// digestLogin is SASL DIGEST-MD5 (RFC 2831), for authentication only.
type digestLogin struct{ user, password string }

func newDigestLogin(options map[string]string, _ Options) (Login, error) {
	login := &digestLogin{user: options["username"], password: options["password"]}
	if login.user == "" || login.password == "" {
		return nil, errors.New("DigestLoginModule needs the options username and password")
	}
	return login, nil
}

// String hides the password.
func (l *digestLogin) String() string { return "DIGEST-MD5 as " + l.user }

func (l *digestLogin) Start(context.Context, string) (zookeeper.SASLExchange, error) {
	return &digestExchange{login: l, clientNonce: rand.Text()}, nil
}

func (l *digestLogin) Run(ctx context.Context, _ []string, _ *slog.Logger) { <-ctx.Done() }

type digestExchange struct {
	login       *digestLogin
	clientNonce string
	nonce       string // Set once the challenge is answered.
}

func (e *digestExchange) Step(challenge []byte) (response []byte, done bool, err error) {
	switch {
	case challenge == nil:
		return []byte{}, false, nil // The server speaks first, once it is asked to.
	case e.nonce == "":
		found := regexp.MustCompile(`(?:^|,)\s*nonce="([^"\\]+)"`).FindSubmatch(challenge)
		if found == nil {
			return nil, false, errors.New("the server's challenge is not DIGEST-MD5")
		}
		e.nonce = string(found[1])
		user := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(e.login.user)
		return fmt.Appendf(nil, `charset=utf-8,username="%s",realm="%s",nonce="%s",nc=00000001,cnonce="%s",digest-uri="%s",response=%s,qop=auth,authzid="%[1]s"`,
			user, digestRealm, e.nonce, e.clientNonce, digestURI, e.proof("AUTHENTICATE")), false, nil
	case subtle.ConstantTimeCompare(challenge, []byte("rspauth="+e.proof(""))) == 1:
		return nil, true, nil
	default:
		return nil, false, fmt.Errorf("%w: the server did not prove that it knows the password", zookeeper.ErrAuthFailed)
	}
}

func (e *digestExchange) proof(method string) string {
	sum := func(format string, args ...any) [md5.Size]byte { return md5.Sum(fmt.Appendf(nil, format, args...)) }
	secret := sum("%s:%s:%s", latin1(e.login.user), digestRealm, latin1(e.login.password))
	a1 := sum("%s:%s:%s:%s", secret, e.nonce, e.clientNonce, e.login.user)
	a2 := sum("%s:%s", method, digestURI)
	return fmt.Sprintf("%x", sum("%x:%s:00000001:%s:auth:%x", a1, e.nonce, e.clientNonce, a2))
}

// latin1 follows the RFC: text that fits ISO 8859-1 is hashed in it, other text in UTF-8.
func latin1(text string) []byte {
	var narrow []byte
	for _, r := range text {
		if r > 0xff {
			return []byte(text)
		}
		narrow = append(narrow, byte(r))
	}
	return narrow
}

package kerberos

import (
	"encoding/asn1"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/go-krb5/krb5/crypto"
	"github.com/go-krb5/krb5/iana"
	"github.com/go-krb5/krb5/iana/asn1apptag"
	"github.com/go-krb5/krb5/iana/chksumtype"
	"github.com/go-krb5/krb5/iana/flags"
	"github.com/go-krb5/krb5/iana/keyusage"
	"github.com/go-krb5/krb5/iana/msgtype"
	"github.com/go-krb5/krb5/messages"
	"github.com/go-krb5/krb5/types"
)

// acceptor is the server's side of one SASL GSSAPI exchange. It needs no KDC,
// and no replay cache: to finish, a client must sign with a key made just now.
type acceptor struct {
	layer
	login   *Login
	allowed []Protection
	client  principal
	steps   int
}

func (a *acceptor) Peer() string { return a.client.String() }

func (a *acceptor) Step(token []byte) (reply []byte, done bool, err error) {
	switch a.steps++; {
	case a.steps == 1:
		reply, err = a.answerRequest(token)
		if err != nil {
			return nil, false, fmt.Errorf("%s does not accept the client's ticket: %w", a.login.self, err)
		}
		return reply, false, nil
	case a.steps == 2 && a.out != nil:
		reply, err = a.announce(union(a.allowed))
		return reply, false, err
	case a.steps == 3 && a.in != nil:
		identity, err := a.settle(token, a.allowed)
		if err == nil && identity != "" && identity != a.Peer() {
			err = fmt.Errorf("%s may not act as %q", a.client, identity)
		}
		return nil, err == nil, err
	}
	return nil, false, errors.New("the SASL exchange is already over")
}

func (a *acceptor) answerRequest(token []byte) (reply []byte, err error) {
	defer survive(&err, "it")
	der, err := openContextToken(prefixRequest, token)
	if err != nil {
		return nil, err
	}
	var request messages.APReq
	if err := request.Unmarshal(der); err != nil {
		return nil, err
	}
	if err := a.verify(&request); err != nil {
		return nil, err
	}
	sessionKey, authenticator := request.Ticket.DecryptedEncPart.Key, request.Authenticator
	proof := messages.EncAPRepPart{
		CTime: authenticator.CTime.UTC(), Cusec: authenticator.Cusec,
		Subkey: randomKeyLike(sessionKey), SequenceNumber: 1 + rand.Int64N(1<<30),
	}
	a.in, a.out, err = newDirections(proof.Subkey, true, authenticator.SeqNumber, proof.SequenceNumber)
	if err != nil {
		return nil, err
	}
	return replyToken(proof, sessionKey)
}

func (a *acceptor) verify(request *messages.APReq) error {
	self, skew := a.login.self.library(), a.login.config.defaults.Clockskew
	if err := request.Ticket.DecryptEncPart(a.login.keys(), &self); err != nil {
		return err
	}
	if _, err := request.Ticket.Valid(skew); err != nil {
		return err
	}
	vouched := request.Ticket.DecryptedEncPart
	if err := request.DecryptAuthenticator(vouched.Key); err != nil {
		return err
	}
	switch claimed := request.Authenticator; {
	case !claimed.CName.Equal(vouched.CName) || claimed.CRealm != vouched.CRealm:
		return errors.New("it was issued to another client")
	case time.Since(claimed.CTime).Abs() > skew:
		return fmt.Errorf("the client's clock is more than %v off (clockskew in krb5.conf)", skew)
	case claimed.Cksum.CksumType != chksumtype.GSSAPI || !types.IsFlagSet(&request.APOptions, flags.APOptionMutualRequired):
		return errors.New("the client must ask for GSS mutual authentication")
	}
	var err error
	a.client, err = fromLibrary(vouched.CName, vouched.CRealm)
	return err
}

func replyToken(proof messages.EncAPRepPart, sessionKey types.EncryptionKey) ([]byte, error) {
	der, err := asn1.Marshal(proof)
	if err != nil {
		return nil, err
	}
	sealed, err := crypto.GetEncryptedData(enclose(asn1.ClassApplication, asn1apptag.EncAPRepPart, der), sessionKey, keyusage.AP_REP_ENCPART, 0)
	if err != nil {
		return nil, err
	}
	der, err = asn1.Marshal(messages.APRep{PVNO: iana.PVNO, MsgType: msgtype.KRB_AP_REP, EncPart: sealed})
	if err != nil {
		return nil, err
	}
	return contextToken(prefixReply, enclose(asn1.ClassApplication, asn1apptag.APREP, der)), nil
}

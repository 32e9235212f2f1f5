package ipc

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
)

// Java exception classes that callers tell apart or that handlers raise.
const (
	ClassIO             = "java.io.IOException"
	ClassAccessControl  = "org.apache.hadoop.security.AccessControlException"
	ClassAuthorization  = "org.apache.hadoop.security.authorize.AuthorizationException"
	ClassStandby        = "org.apache.hadoop.ipc.StandbyException"
	ClassRetriable      = "org.apache.hadoop.ipc.RetriableException"
	ClassNoSuchMethod   = "org.apache.hadoop.ipc.RpcNoSuchMethodException"
	ClassNoSuchProtocol = "org.apache.hadoop.ipc.RpcNoSuchProtocolException"

	classServer          = "org.apache.hadoop.ipc.RpcServerException"
	classSASL            = "javax.security.sasl.SaslException"
	classVersionMismatch = "org.apache.hadoop.ipc.RPC$VersionMismatch"
)

var (
	// ErrPeerClosed means that the other side closed or reset the connection.
	ErrPeerClosed = errors.New("the peer closed the connection")
	// ErrClosed means that this side called Close.
	ErrClosed = errors.New("closed by this side")

	errSilent = errors.New("dropped the connection after a call timed out in silence")
)

// RemoteError is an exception that a server answered with. A handler returns
// one to choose the class that the client sees.
type RemoteError struct {
	Class   string
	Message string // From a Java server it ends with a stack trace.
}

// Error gives the class's simple name and the message without its stack trace.
func (e *RemoteError) Error() string {
	return e.Class[strings.LastIndexByte(e.Class, '.')+1:] + ": " + e.Summary()
}

// Summary is the message without its stack trace.
func (e *RemoteError) Summary() string {
	summary, _, _ := strings.Cut(e.Message, "\n\tat ")
	return strings.TrimSpace(summary)
}

// IsRemote reports whether err holds a RemoteError of the given class.
func IsRemote(err error, class string) bool {
	remote, ok := errors.AsType[*RemoteError](err)
	return ok && remote.Class == class
}

// Outcome is what is known of a call's fate.
type Outcome int

const (
	// Unknown: the call may have run, may be running, or may yet run.
	Unknown Outcome = iota
	// NotSent: no byte of the call left this process.
	NotSent
	// Answered: the server has finished with the call, well or badly.
	Answered
)

func (o Outcome) String() string {
	return [...]string{"outcome unknown", "not sent", "answered"}[o]
}

// CallError is the type of every error from Call and Connect.
type CallError struct {
	Address string
	Method  string // Empty from Connect.
	Outcome Outcome
	Err     error
}

func (e *CallError) Error() string {
	if e.Method == "" {
		return fmt.Sprintf("connecting to %s: %v", e.Address, e.Err)
	}
	if e.Outcome == Answered {
		return fmt.Sprintf("%s on %s: %v", e.Method, e.Address, e.Err)
	}
	return fmt.Sprintf("%s on %s (%v): %v", e.Method, e.Address, e.Outcome, e.Err)
}

func (e *CallError) Unwrap() error { return e.Err }

// OutcomeOf classifies a call's error. Nil is Answered; a foreign error is Unknown.
func OutcomeOf(err error) Outcome {
	if err == nil {
		return Answered
	}
	if call, ok := errors.AsType[*CallError](err); ok {
		return call.Outcome
	}
	return Unknown
}

// IsRefused reports that the call was not sent because nothing listens there.
func IsRefused(err error) bool {
	return OutcomeOf(err) == NotSent && errors.Is(err, syscall.ECONNREFUSED)
}

// IsConnectTimeout reports that time ran out before the call could be sent.
func IsConnectTimeout(err error) bool {
	return OutcomeOf(err) == NotSent && errors.Is(err, context.DeadlineExceeded)
}

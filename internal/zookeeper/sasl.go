package zookeeper

import (
	"context"
	"errors"
)

// maxSASLSteps is above what any mechanism needs.
const maxSASLSteps = 8

// SASL authenticates each new connection.
type SASL interface {
	// Start prepares an exchange with the server of that name.
	Start(ctx context.Context, host string) (SASLExchange, error)
}

// SASLExchange is the client's side of one authentication.
type SASLExchange interface {
	// Step answers a challenge; the first is nil. With done set, the response
	// is the last that the server needs, and is empty if it needs none.
	Step(challenge []byte) (response []byte, done bool, err error)
}

func (c *connection) negotiate(exchange SASLExchange) error {
	var challenge []byte
	for range maxSASLSteps {
		response, done, err := exchange.Step(challenge)
		if err != nil || (done && len(response) == 0) {
			return err
		}
		reply, err := c.call(1, opSASL, appendBuffer(nil, response))
		if err != nil || done {
			return err
		}
		if len(reply) < 4 {
			return errors.New("the server's answer holds no token")
		}
		challenge = reply[4:] // Never nil, even if empty.
	}
	return errors.New("the exchange does not end")
}

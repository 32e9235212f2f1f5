// Package sshkey makes throwaway SSH keys.
package sshkey

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"os"

	"golang.org/x/crypto/ssh"
)

// Write writes a new private key to path, and its public half to path.pub.
func Write(path string) error {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	block, err := ssh.MarshalPrivateKey(private, "")
	if err != nil {
		return err
	}
	authorized, err := ssh.NewPublicKey(public)
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(path, pem.EncodeToMemory(block), 0o600),
		os.WriteFile(path+".pub", ssh.MarshalAuthorizedKey(authorized), 0o600))
}

package credentials

import (
	"bytes"
	"crypto/cipher"
	"crypto/des"
	"crypto/md5"
	"crypto/sha1"
	"encoding/asn1"
	"encoding/binary"
	"errors"
	"fmt"
	"unicode/utf16"
)

const (
	jceksMagic = 0xCECECECE

	entryPrivateKey  = 1
	entryCertificate = 2
	entrySecretKey   = 3

	// maxIterations is the JDK's own limit on the cost of unsealing a key.
	maxIterations = 5_000_000
)

// findSecret returns the secret-key entry named alias in a JCEKS key store.
func findSecret(store []byte, password, alias string) (string, bool, error) {
	if len(store) < 12+sha1.Size || binary.BigEndian.Uint32(store) != jceksMagic {
		return "", false, errors.New("not a JCEKS key store")
	}
	body, digest := store[:len(store)-sha1.Size], store[len(store)-sha1.Size:]
	if !bytes.Equal(storeDigest(body, password), digest) {
		return "", false, fmt.Errorf("wrong password or damaged store; the password comes from %s, else the password file, else is \"none\"", PasswordVariable)
	}
	return findEntry(body[4:], password, alias)
}

func findEntry(body []byte, password, alias string) (string, bool, error) {
	in := &input{data: body}
	if version := in.number(4); version != 2 {
		return "", false, fmt.Errorf("unknown JCEKS version %d", version)
	}
	for count := in.number(4); count > 0 && in.err == nil; count-- {
		kind, name := in.number(4), in.text()
		in.take(8) // The creation time.
		switch kind {
		case entryPrivateKey:
			in.take(in.number(4))
			for chain := in.number(4); chain > 0 && in.err == nil; chain-- {
				skipCertificate(in)
			}
		case entryCertificate:
			skipCertificate(in)
		case entrySecretKey:
			if sealed := readJavaObject(in); in.err == nil && name == alias {
				secret, err := unseal(sealed, password)
				return secret, err == nil, err
			}
		default:
			in.fail("unknown kind of entry %d", kind)
		}
	}
	return "", false, in.err
}

func skipCertificate(in *input) {
	in.text()
	in.take(in.number(4))
}

func storeDigest(body []byte, password string) []byte {
	h := sha1.New()
	_ = binary.Write(h, binary.BigEndian, utf16.Encode([]rune(password))) // A hash takes every write.
	h.Write([]byte("Mighty Aphrodite"))                                   // The format's fixed salt.
	h.Write(body)
	return h.Sum(nil)
}

// unseal opens a javax.crypto.SealedObject made with PBEWithMD5AndTripleDES.
func unseal(sealed javaObject, password string) (string, error) {
	var params struct {
		Salt       []byte
		Iterations int
	}
	encoded, _ := sealed["encodedParams"].([]byte)
	content, _ := sealed["encryptedContent"].([]byte)
	_, err := asn1.Unmarshal(encoded, &params)
	if err != nil || sealed["sealAlg"] != "PBEWithMD5AndTripleDES" || len(params.Salt) != 8 ||
		params.Iterations < 1 || params.Iterations > maxIterations || len(content)%des.BlockSize != 0 {
		return "", errors.New("the entry is sealed in an unknown way")
	}
	material := deriveKey(params.Salt, password, params.Iterations)
	block, err := des.NewTripleDESCipher(material[:24])
	if err != nil {
		return "", err
	}
	plain := make([]byte, len(content))
	cipher.NewCBCDecrypter(block, material[24:]).CryptBlocks(plain, content)

	// The padding lies past the end of the object, so it needs no removing.
	in := &input{data: plain}
	secret, ok := readJavaObject(in)["key"].([]byte)
	if in.err != nil || !ok {
		return "", errors.New("the entry holds no secret that the store's password opens")
	}
	return string(secret), nil
}

// deriveKey returns the 24-byte key followed by the 8-byte IV.
func deriveKey(salt []byte, password string, iterations int) []byte {
	first, second := salt[:4], salt[4:]
	if bytes.Equal(first, second) {
		first = []byte{first[3], first[2], first[1], first[0]}
	}
	var material []byte
	for _, half := range [][]byte{first, second} {
		state := bytes.Clone(half)
		for range iterations {
			sum := md5.Sum(append(state, password...))
			state = append(state[:0], sum[:]...)
		}
		material = append(material, state...)
	}
	return material
}

// Package pipes is a task's side of the Hadoop Pipes protocol, for jobs that
// leave reading, partitioning and writing to Java.
package pipes

import (
	"bufio"
	"cmp"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
)

// From Hadoop to the task.
const (
	downStart = iota
	downConfiguration
	downInputTypes
	downRunMap
	downMapItem
	downRunReduce
	downReduceKey
	downReduceValue
	downClose
	downAbort
	downAuthenticate
)

// From the task to Hadoop.
const (
	upOutput        = 50
	upDone          = 54
	upAuthenticated = 57
)

// Emit outputs one pair.
type Emit func(key, value string)

// Task is a job's two steps. Hadoop runs each process as one or the other.
type Task struct {
	Map    func(key, value string, emit Emit) error
	Reduce func(key string, values []string, emit Emit) error
}

// Run serves the Hadoop task that started this process.
func Run(task Task) error {
	// Hadoop 3.5 changed the dots to underscores.
	port := cmp.Or(os.Getenv("mapreduce_pipes_command_port"), os.Getenv("mapreduce.pipes.command.port"))
	if port == "" {
		return errors.New("mapreduce_pipes_command_port is not set: this program is for Hadoop Pipes to start")
	}
	secret, err := os.ReadFile(cmp.Or(os.Getenv("hadoop_pipes_shared_secret_location"), os.Getenv("hadoop.pipes.shared.secret.location")))
	if err != nil {
		return fmt.Errorf("reading the job's secret: %w", err)
	}
	conn, err := net.Dial("tcp", net.JoinHostPort("127.0.0.1", port))
	if err != nil {
		return err
	}
	defer conn.Close()
	return serve(conn, conn, secret, task)
}

type session struct {
	task   Task
	down   decoder
	up     *bufio.Writer // Keeps a write's error for Flush.
	key    string
	values []string
}

func serve(down io.Reader, up io.Writer, secret []byte, task Task) error {
	s := &session{task: task, down: decoder{in: bufio.NewReader(down)}, up: bufio.NewWriter(up)}
	if err := s.authenticate(secret); err != nil {
		return err
	}
	for {
		code := s.down.int()
		if code == downClose {
			break
		}
		if s.down.err == nil {
			if err := s.obey(code); err != nil {
				return err
			}
		}
		if s.down.err != nil {
			return fmt.Errorf("reading from Hadoop: %w", s.down.err)
		}
	}
	if err := s.reduce(); err != nil {
		return err
	}
	s.send(upDone)
	return s.up.Flush()
}

func sign(secret []byte, text string) string {
	mac := hmac.New(sha1.New, secret)
	mac.Write([]byte(text))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

func (s *session) authenticate(secret []byte) error {
	code, digest, challenge := s.down.int(), s.down.string(), s.down.string()
	if s.down.err != nil {
		return fmt.Errorf("reading Hadoop's challenge: %w", s.down.err)
	}
	if code != downAuthenticate || !hmac.Equal([]byte(digest), []byte(sign(secret, challenge))) {
		return errors.New("the other side does not know the job's secret")
	}
	s.send(upAuthenticated, sign(secret, digest))
	return s.up.Flush()
}

func (s *session) obey(code int64) error {
	switch code {
	case downStart:
		if version := s.down.int(); version != 0 {
			return fmt.Errorf("protocol version %d; only 0 is known", version)
		}
	case downConfiguration:
		s.down.skipStrings(s.down.int())
	case downInputTypes:
		s.down.skipStrings(2)
	case downRunMap:
		s.down.skipStrings(1) // The split.
		fallthrough
	case downRunReduce:
		if _, javaDoesIO := s.down.int(), s.down.int(); javaDoesIO == 0 && s.down.err == nil {
			return errors.New("the job must use Java's record reader and writer")
		}
	case downMapItem:
		if key, value := s.down.string(), s.down.string(); s.down.err == nil {
			return s.task.Map(key, value, s.emit)
		}
	case downReduceKey:
		err := s.reduce()
		s.key = s.down.string()
		return err
	case downReduceValue:
		s.values = append(s.values, s.down.string())
	case downAbort:
		return errors.New("the job was aborted")
	default:
		return fmt.Errorf("unknown message %d", code)
	}
	return nil
}

// reduce finishes the current key, if there is one.
func (s *session) reduce() error {
	values := s.values
	if s.values = nil; values == nil {
		return nil
	}
	return s.task.Reduce(s.key, values, s.emit)
}

func (s *session) emit(key, value string) { s.send(upOutput, key, value) }

func (s *session) send(code int64, fields ...string) { _, _ = s.up.Write(message(code, fields...)) }

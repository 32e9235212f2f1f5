package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"path/filepath"
)

func checkAnswer(path, want string) error {
	got, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if string(got) != want {
		return fmt.Errorf("the job answered\n%sbut the records were made with\n%s", got, want)
	}
	log.Printf("the job's answer equals the independent one (year, tenths of a degree):\n%s", got)
	return nil
}

// checkLedger reads the copies that a second client made before and after the file was closed.
func checkLedger(dir string, flushed int) error {
	var want []byte
	for line := range flushed {
		want = fmt.Appendf(want, "%01023d\n", line)
	}
	for _, name := range []string{"ledger-open", "ledger-closed"} {
		got, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		if !bytes.Equal(got, want) {
			return fmt.Errorf("%s, of %d bytes, is not the %d bytes that were flushed", name, len(got), len(want))
		}
	}
	log.Printf("the file held open reads back whole: %d lines flushed, 0 lost", flushed)
	return nil
}

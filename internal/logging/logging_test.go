package logging

import (
	"bufio"
	"io"
	"log/slog"
	"strings"
	"testing"
)

func TestABlockedOutputDropsLinesAndSaysSo(t *testing.T) {
	reader, writer := io.Pipe()
	defer reader.Close()
	log, _ := New(writer, slog.LevelInfo, true)
	for range 3 * QueuedLines {
		log.Info("line") // Nobody reads yet, so this would hang if it waited.
	}
	lines := bufio.NewScanner(reader)
	for range 2 {
		if lines.Scan() && strings.Contains(lines.Text(), "lines were dropped") {
			return
		}
	}
	t.Fatalf("no word of the dropped lines; last read %q", lines.Text())
}

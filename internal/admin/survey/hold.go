package survey

import (
	"fmt"
	"time"

	"zkfc/internal/status"
	"zkfc/internal/terminal"
)

// DescribeHold continues "paused" or "drained".
func DescribeHold(hold status.Hold) string {
	text := fmt.Sprintf("by %s since %s", hold.By, terminal.Time(hold.Since))
	if !hold.Until.IsZero() {
		text += ", for another " + terminal.Duration(max(time.Until(hold.Until), 0))
	}
	if hold.Reason != "" {
		text += ` ("` + hold.Reason + `")`
	}
	return text
}

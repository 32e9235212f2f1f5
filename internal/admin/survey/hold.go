package survey

import (
	"fmt"
	"time"

	"zkfc/internal/admin/terminal"
	"zkfc/internal/control"
)

// DescribeHold continues "paused" or "drained".
func DescribeHold(hold control.Hold) string {
	text := fmt.Sprintf("by %s since %s", hold.By, terminal.Time(hold.Since))
	if !hold.Until.IsZero() {
		text += ", for another " + terminal.Duration(max(time.Until(hold.Until), 0))
	}
	if hold.Reason != "" {
		text += ` ("` + hold.Reason + `")`
	}
	return text
}

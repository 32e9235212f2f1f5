package status

// Finding is one result of a rehearsal.
type Finding struct {
	Check    string `json:"check"`
	Severity string `json:"severity"` // ok, warning or critical.
	Node     string `json:"node,omitempty"`
	Detail   string `json:"detail"`
	Remedy   string `json:"remedy,omitempty"`
	XML      string `json:"xml,omitempty"` // Properties to paste.
}

// Rehearsal is what a controller found on its own host.
type Rehearsal struct {
	Findings []Finding         `json:"findings"`
	Settings map[string]string `json:"settings"` // Those that should agree between nodes.
}

package process

import "fmt"

const nameFormat = "%d:%d"

// Name is the process as text, for those who need only tell it from every other.
func (id Identity) Name() string { return fmt.Sprintf(nameFormat, id.PID, id.StartTime) }

// Named undoes Name. The empty name is the zero Identity.
func Named(name string) (id Identity) {
	_, _ = fmt.Sscanf(name, nameFormat, &id.PID, &id.StartTime)
	return id
}

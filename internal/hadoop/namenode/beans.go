package namenode

import (
	"context"
	"encoding/json"
	"fmt"
)

// These beans are live. FSNamesystem, which has similar figures, is a snapshot
// up to ten seconds old.
const (
	beanInfo  = "Hadoop:service=NameNode,name=NameNodeInfo"
	beanState = "Hadoop:service=NameNode,name=FSNamesystemState"
)

// NameDirStatuses maps the paths of storage directories to their types:
// IMAGE, EDITS or IMAGE_AND_EDITS.
type NameDirStatuses struct {
	Active map[string]string `json:"active"`
	Failed map[string]string `json:"failed"`
}

// NameDirStatuses tells which directories the NameNode uses and which it has dropped.
func (j *JMX) NameDirStatuses(ctx context.Context) (NameDirStatuses, error) {
	var statuses NameDirStatuses
	text, err := attribute[string](ctx, j, beanInfo, "NameDirStatuses")
	if err != nil {
		return statuses, err
	}
	if err := json.Unmarshal([]byte(text), &statuses); err != nil {
		return statuses, fmt.Errorf("NameDirStatuses from %s: %w", j.baseURL, err)
	}
	if statuses.Active == nil || statuses.Failed == nil {
		return statuses, fmt.Errorf("NameDirStatuses from %s lacks its active or failed list", j.baseURL)
	}
	return statuses, nil
}

// LiveDataNodes counts the DataNodes that this NameNode hears from.
func (j *JMX) LiveDataNodes(ctx context.Context) (int, error) {
	return attribute[int](ctx, j, beanState, "NumLiveDataNodes")
}

// TotalBlocks counts the blocks in this NameNode's namespace.
func (j *JMX) TotalBlocks(ctx context.Context) (int64, error) {
	return attribute[int64](ctx, j, beanState, "BlocksTotal")
}

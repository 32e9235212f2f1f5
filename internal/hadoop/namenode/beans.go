package namenode

import (
	"context"
	"encoding/json"
	"fmt"
)

// These beans are live. FSNamesystem, which has similar figures, is a snapshot
// up to ten seconds old.
const (
	beanInfo   = "Hadoop:service=NameNode,name=NameNodeInfo"
	beanState  = "Hadoop:service=NameNode,name=FSNamesystemState"
	beanMemory = "java.lang:type=Memory"
)

// NameDirStatuses maps the paths of storage directories to their types:
// IMAGE, EDITS or IMAGE_AND_EDITS.
type NameDirStatuses struct {
	Active map[string]string `json:"active"`
	Failed map[string]string `json:"failed"`
}

// Heap is the JVM's heap, in bytes. Max is -1 if there is no limit.
type Heap struct{ Used, Committed, Max int64 }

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

// SafeMode is the NameNode's explanation of its safe mode, or "" outside it.
func (j *JMX) SafeMode(ctx context.Context) (string, error) {
	return attribute[string](ctx, j, beanInfo, "Safemode")
}

// Heap reports the JVM's heap.
func (j *JMX) Heap(ctx context.Context) (Heap, error) {
	return attribute[Heap](ctx, j, beanMemory, "HeapMemoryUsage")
}

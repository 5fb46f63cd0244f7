package cluster

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"pingpong.dev/operator/internal/apply"
	"pingpong.dev/operator/internal/survey"
)

// memory is what one pass over a cluster leaves for the next. Losing it costs only time.
type memory struct {
	applied  apply.Memory
	answers  survey.Answers
	surveyed time.Time
	// orphans says since when each copy has had no other to catch up from.
	orphans map[types.UID]time.Time
}

// memories holds each cluster's memory. One worker at a time has a given cluster.
type memories struct {
	mu       sync.Mutex
	clusters map[types.NamespacedName]*memory
}

func (m *memories) of(cluster types.NamespacedName) *memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.clusters == nil {
		m.clusters = map[types.NamespacedName]*memory{}
	}
	if m.clusters[cluster] == nil {
		m.clusters[cluster] = &memory{applied: apply.Memory{}}
	}
	return m.clusters[cluster]
}

func (m *memories) forget(cluster types.NamespacedName) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.clusters, cluster)
}

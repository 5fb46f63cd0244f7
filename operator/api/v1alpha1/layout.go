package v1alpha1

import "strings"

// Layout is the shape of the backends and the directory at one epoch. Shards are numbered from zero,
// and the moving ones come last.
type Layout struct {
	// Epoch orders layouts. No two share one.
	Epoch int64 `json:"epoch"`

	// Shards is the number of shards that serve and are not moving.
	Shards int32 `json:"shards"`

	// Copies is the number of backends in each shard.
	Copies int32 `json:"copies"`

	// DirectoryCopies is the number of the directory's copies.
	// +optional
	DirectoryCopies int32 `json:"directoryCopies,omitempty"`

	// Move is the change of shards that is under way, if one is.
	// +optional
	Move *Move `json:"move,omitempty"`
}

// Move is the shards that are on their way into a layout, or out of it.
type Move struct {
	// Stage is Joining and then Filling for shards that come, and Draining for shards that go.
	Stage Stage `json:"stage"`

	// Shards is the number of moving shards.
	Shards int32 `json:"shards"`
}

// Stage is how far a move has come.
//
// +kubebuilder:validation:Enum=Joining;Filling;Draining
type Stage string

// The stages. Each is also a reason of the Scaled condition.
const (
	StageJoining  Stage = "Joining"
	StageFilling  Stage = "Filling"
	StageDraining Stage = "Draining"
)

// Lower is the stage as nodes spell it.
func (s Stage) Lower() string { return strings.ToLower(string(s)) }

// AllShards counts the moving shards too.
func (l Layout) AllShards() int32 {
	if l.Move == nil {
		return l.Shards
	}
	return l.Shards + l.Move.Shards
}

// Homes counts the shards that accounts live on.
func (l Layout) Homes() int32 { return l.shardsWith(StageFilling) }

// Established counts the shards that there were before the move, if there is one.
func (l Layout) Established() int32 { return l.shardsWith(StageDraining) }

func (l Layout) shardsWith(stage Stage) int32 {
	if l.Move != nil && l.Move.Stage == stage {
		return l.AllShards()
	}
	return l.Shards
}

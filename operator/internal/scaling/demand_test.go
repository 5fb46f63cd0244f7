package scaling_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/scaling"
)

func autoscaled(minShards, maxShards int32) v1alpha1.Backend {
	return v1alpha1.Backend{Shards: 1, Autoscaling: &v1alpha1.Autoscaling{
		MinShards: minShards, MaxShards: maxShards, ClientsPerShard: 100, ScaleDownDelay: metav1.Duration{Duration: 3 * time.Minute},
	}}
}

// loadOf has so many accounts on each shard.
func loadOf(limit uint64, used ...uint64) scaling.Load {
	var load scaling.Load
	for _, accounts := range used {
		load = append(load, scaling.Usage{Used: accounts, Limit: limit})
	}
	return load
}

// settled is the shards that are wanted once the delay has passed.
func settled(spec v1alpha1.Backend, shards, clients int32, load scaling.Load) int32 {
	demand := scaling.Demand{Shards: shards}
	for _, now := range []time.Time{time.Unix(0, 0), time.Unix(3600, 0)} {
		demand = scaling.Follow(spec, demand, scaling.Count{Clients: clients, Complete: true}, load, now)
	}
	return demand.Shards
}

func TestShardsFollowClients(t *testing.T) {
	// One count a minute. A negative one is what some entries gave, while another did not answer.
	for name, c := range map[string]struct{ clients, shards []int32 }{
		"up at once":                        {[]int32{0, 100, 101, 350}, []int32{1, 1, 2, 4}},
		"no further than the maximum":       {[]int32{9000}, []int32{5}},
		"down after the delay":              {[]int32{300, 0, 0, 0, 0}, []int32{3, 3, 3, 3, 1}},
		"down only to the lull's peak":      {[]int32{400, 0, 150, 0, 0, 0, 0, 0, 0}, []int32{4, 4, 4, 4, 2, 2, 2, 2, 1}},
		"a spike restarts the delay":        {[]int32{200, 0, 0, 90, 0, 0, 0, 0}, []int32{2, 2, 2, 2, 2, 2, 2, 1}},
		"a count at a boundary never flaps": {[]int32{101, 99, 95, 81, 99, 90, 101}, []int32{2, 2, 2, 2, 2, 2, 2}},
		"a missing count is not a low one":  {[]int32{300, -1, -1, -1, -1, -1}, []int32{3, 3, 3, 3, 3, 3}},
		"a gap restarts the delay":          {[]int32{300, 0, 0, -1, 0, 0, 0, 0}, []int32{3, 3, 3, 3, 3, 3, 3, 1}},
		"a partial count can still grow":    {[]int32{-250}, []int32{3}},
	} {
		t.Run(name, func(t *testing.T) {
			var demand scaling.Demand
			var shards []int32
			for minute, clients := range c.clients {
				count := scaling.Count{Clients: max(clients, -clients), Complete: clients >= 0}
				demand = scaling.Follow(autoscaled(1, 5), demand, count, loadOf(1000, 0), time.Unix(int64(minute)*60, 0))
				shards = append(shards, demand.Shards)
			}
			assert.Equal(t, c.shards, shards)
		})
	}
}

func TestNewBoundsAndTheSpecApplyWithoutACountOrADelay(t *testing.T) {
	wanted := func(spec v1alpha1.Backend, last int32) int32 {
		return scaling.Follow(spec, scaling.Demand{Shards: last}, scaling.Count{}, nil, time.Time{}).Shards
	}
	assert.EqualValues(t, 2, wanted(autoscaled(1, 2), 5))
	assert.EqualValues(t, 3, wanted(autoscaled(3, 5), 1))
	assert.EqualValues(t, 4, wanted(v1alpha1.Backend{Shards: 4}, 2))

	start := autoscaled(1, 5)
	start.Shards = 3
	assert.EqualValues(t, 3, wanted(start, 0), "spec.backend.shards is where a new cluster starts")
	assert.EqualValues(t, 2, wanted(start, 2), "and is ignored from then on")
}

func TestShardsFollowAccountsWhoseClientsAreGone(t *testing.T) {
	for name, c := range map[string]struct {
		load   scaling.Load
		shards int32
	}{
		"not up at four fifths":                         {loadOf(1000, 800), 1},
		"up beyond that":                                {loadOf(1000, 801), 2},
		"up for the fullest shard, whatever the mean":   {loadOf(1000, 500, 500, 810), 4},
		"further up where few accounts spread unevenly": {loadOf(20, 20, 20), 5},
		"up for a memory that is about to be lowered":   {loadOf(1000, 2500), 4},
		"no further than the maximum":                   {loadOf(1000, 9000), 8},
		"not down to where they would soon grow again":  {loadOf(1000, 330, 330), 2},
		"down to what the accounts need":                {loadOf(1000, 250, 250, 250, 250), 2},
		"down to one without accounts":                  {loadOf(1000, 0, 0, 0), 1},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.shards, settled(autoscaled(1, 8), int32(len(c.load)), 0, c.load))
		})
	}
	assert.EqualValues(t, 3, settled(autoscaled(1, 8), 3, 0, nil), "accounts that are not known are not none")
}

func TestAccountsAreCountedOnlyWhileEachIsOnOneShard(t *testing.T) {
	load := func(layout v1alpha1.Layout, differences quirks) scaling.Load {
		return fleetFor(layout, differences).Load(layout)
	}
	assert.Equal(t, loadOf(1000, 100, 300), load(plain(2, 2), quirks{at(0, 0): silent, at(1, 1): full(30)}))
	assert.Equal(t, loadOf(1000, 100), load(moving(1, 1, joining, 2), quirks{at(1, 0): vacant}))
	assert.Nil(t, load(moving(1, 1, filling, 1), nil))
	assert.Nil(t, load(moving(1, 1, draining, 1), nil))
	assert.Nil(t, load(plain(2, 1), quirks{at(0, 0): oldEpoch}))
	assert.Nil(t, load(plain(2, 1), quirks{at(1, 0): catchingUp}))
}

func TestTheTargetForClientsComesFromTheBackendsUnlessItIsSet(t *testing.T) {
	spec := autoscaled(1, 8)
	assert.EqualValues(t, 100, scaling.ClientsPerShard(*spec.Autoscaling, loadOf(200, 0)))

	spec.Autoscaling.ClientsPerShard = 0
	assert.EqualValues(t, 160, scaling.ClientsPerShard(*spec.Autoscaling, loadOf(200, 0)))
	assert.EqualValues(t, 3, settled(spec, 1, 321, loadOf(200, 0)))
	assert.EqualValues(t, 1, settled(spec, 1, 321, nil))
	mixed := scaling.Load{{Used: 900, Limit: 1800}, {Used: 0, Limit: 200}}
	assert.EqualValues(t, 1440, scaling.ClientsPerShard(*spec.Autoscaling, mixed), "an empty shard does not know the mix")
}

func TestAsAccountsComeAndGoNoShardOverflowsAndNoMoveIsUndone(t *testing.T) {
	const limit, most = 200, 64
	spec := autoscaled(1, most)
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		// Each account's home under every number of shards. A new shard wins it as under rendezvous hashing.
		var homes [][most + 1]int32
		loadAt := func(shards int32) scaling.Load {
			used := make([]uint64, shards)
			for i := range homes {
				used[homes[i][shards]]++
			}
			require.LessOrEqual(t, slices.Max(used), uint64(limit), "seed %d", seed)
			return loadOf(limit, used...)
		}
		shards := int32(1)
		follow := func() {
			wanted := settled(spec, shards, 0, loadAt(shards))
			if wanted < shards {
				require.LessOrEqual(t, settled(spec, wanted, 0, loadAt(wanted)), wanted, "seed %d", seed)
			}
			shards = wanted
		}

		for len(homes) < 3000 {
			var home [most + 1]int32
			for count := int32(2); count <= most; count++ {
				if home[count] = home[count-1]; random.Int32N(count) == 0 {
					home[count] = count - 1
				}
			}
			if homes = append(homes, home); len(homes)%20 == 0 {
				follow()
			}
		}
		assert.LessOrEqual(t, shards, int32(30), "seed %d: the shards are half empty", seed)
		for len(homes) > 0 {
			homes = homes[20:]
			follow()
		}
		assert.EqualValues(t, 1, shards, "seed %d", seed)
	}
}

func TestWorkersComeAtOnceAndGoOnlyAfterALullWellBelowTheirTarget(t *testing.T) {
	rule := v1alpha1.Workers{MinReplicas: 1, MaxReplicas: 4, ClientsPerWorker: 100, ScaleDownDelay: metav1.Duration{Duration: 2 * time.Minute}}
	var demand scaling.Demand
	var got []int32
	for minute, clients := range []int32{0, 101, 900, 0, 0, 300, 90, 90, 90, 90, 80, 80, 80} {
		demand = scaling.FollowWorkers(rule, demand, scaling.Count{Clients: clients, Complete: true}, time.Unix(int64(minute)*60, 0))
		got = append(got, demand.Shards)
	}
	assert.Equal(t, []int32{1, 2, 4, 4, 4, 4, 4, 4, 2, 2, 2, 2, 1}, got)
}

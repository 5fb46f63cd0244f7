package ranges_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "pingpong.dev/e2e/kubernetes/harness"
)

// pirs are the fields that reach a PIR cluster's store or workers, which take at least what the CRD does.
var pirs = map[string]setting{
	"pir.ringCells":          variable("RING_CELLS", "%d", "PINGPONG_MAX_ACCOUNTS=1"),
	"pir.maxAccounts":        variable("MAX_ACCOUNTS", "%d"),
	"pir.broadcastAccounts":  variable("BROADCAST_ACCOUNTS", "%d"),
	"pir.workers.maxClients": variable("MAX_CLIENTS", "%d"),
	"pir.workers.threads":    variable("THREADS", "%d"),
}

func startPIR(t *testing.T, command string, settings []string) error {
	t.Helper()
	usual := []string{"PINGPONG_DIR=" + t.TempDir(), "PINGPONG_STORE=store.test:1", "PINGPONG_SERVER_KEY=" + strings.Repeat("ab", 32)}
	return startProgram(t, slices.Concat(usual, settings), h.Binary("pingpong-pir"), command)
}

func TestTheStoreAndAWorkerTakeEveryRangeOfTheCRD(t *testing.T) {
	ranges := map[string]bounds{}
	collect(t, "", spec(t), ranges)
	check := func(path string, set setting) {
		require.Contains(t, ranges, path)
		for _, limit := range []int64{*ranges[path].least, *ranges[path].most} {
			for _, command := range []string{"store", "worker"} {
				assert.NoError(t, startPIR(t, command, set(limit)), "%s with %s %d", command, path, limit)
			}
		}
	}
	for path, set := range pirs {
		check(path, set)
	}
	for _, path := range []string{"roundInterval", "retention", "protocol.cellBytes", "protocol.friends", "protocol.writes", "protocol.reads"} {
		check(path, same[path])
	}
}

func TestTheCRDsLimitOnAccountsIsTheStores(t *testing.T) {
	require.Contains(t, fmt.Sprint(spec(t).Rules), "self.pir.maxAccounts * self.pir.ringCells <= 16384 * (8192 / self.protocol.cellBytes)")
	for _, sizes := range [][2]int64{{256, 64}, {288, 192}, {4096, 1024}} {
		cell, ring := sizes[0], sizes[1]
		most := 16384 * (8192 / cell) / ring
		set := variable("MAX_ACCOUNTS", "%d", fmt.Sprint("PINGPONG_CELL_BYTES=", cell), fmt.Sprint("PINGPONG_RING_CELLS=", ring))
		assert.NoError(t, startPIR(t, "store", set(most)), sizes)
		assert.ErrorContains(t, startPIR(t, "store", set(most+1)), "the limit on accounts", sizes)
	}
}

func TestTheCRDsLargestRingIsTheStores(t *testing.T) {
	require.Contains(t, fmt.Sprint(spec(t).Rules), "self.pir.ringCells * self.protocol.cellBytes <= 4194304")
	set := variable("RING_CELLS", "%d", "PINGPONG_CELL_BYTES=4096", "PINGPONG_MAX_ACCOUNTS=1")
	assert.NoError(t, startPIR(t, "store", set(1024)))
	assert.ErrorContains(t, startPIR(t, "store", set(1024+64)), "too large")
}

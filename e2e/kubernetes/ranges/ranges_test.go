// Package ranges_test holds the limits of the CRD and of the Rust programs together, by starting the
// real node at each limit that the CRD states. It needs bin/, and no cluster.
package ranges_test

import (
	"encoding/json"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "pingpong.dev/e2e/kubernetes/harness"
)

// setting is the environment that gives a node one value of a field.
type setting func(value int64) []string

func variable(name, format string, more ...string) setting {
	return func(value int64) []string {
		return append([]string{"PINGPONG_" + name + "=" + fmt.Sprintf(format, value)}, more...)
	}
}

func policy(field string, value any) []string {
	encoded, _ := json.Marshal(map[string]any{"version": 1, "platform": "Simulated", field: value})
	return []string{"PINGPONG_POLICY=" + string(encoded)}
}

func policyList(field, format string) setting {
	return func(length int64) []string {
		var items []string
		for i := range length {
			items = append(items, fmt.Sprintf(format, i+1))
		}
		return policy(field, items)
	}
}

func layout(shards, copies int64) []string {
	var list []any
	for shard := range shards {
		var addresses []string
		for ordinal := range copies {
			addresses = append(addresses, fmt.Sprintf("backend-%d-%d.test:1", shard, ordinal))
		}
		list = append(list, map[string]any{"id": shard, "copies": addresses})
	}
	encoded, _ := json.Marshal(map[string]any{"version": 1, "epoch": 1, "shards": list})
	return []string{backend, "PINGPONG_LAYOUT=" + string(encoded)}
}

func shards(count int64) []string { return layout(count, 1) }

const backend = "PINGPONG_ROLE=backend"

// same are the fields whose range is exactly the node's.
var same = map[string]setting{
	"roundInterval":      variable("ROUND", "%dms"),
	"retention":          variable("RETENTION", "%dms"),
	"protocol.cellBytes": variable("CELL_BYTES", "%d"),
	"protocol.friends":   variable("FRIENDS", "%d"),
	"protocol.writes":    variable("WRITES", "%d"),
	"protocol.reads":     variable("READS", "%d"),
	"protocol.ringCells": variable("RING_CELLS", "%d"),
	"files.cellBytes":    variable("FILE_CELL_BYTES", "%d"),
	"files.ringCells":    variable("FILE_RING_CELLS", "%d"),
	"entry.maxClients":   variable("MAX_CLIENTS", "%d"),
	"entry.threads":      variable("THREADS", "%d"),
	"backend.threads":    variable("THREADS", "%d", backend),
	"backend.storeMiB":   func(size int64) []string { return variable("MEMORY", "%d", backend)(size << 20) },
	"clusterId":          func(length int64) []string { return []string{"PINGPONG_CLUSTER=" + strings.Repeat("a", int(length))} },
}

// within are the fields of which the node takes at least what the CRD does.
var within = map[string]setting{
	"backend.shards":                  shards,
	"backend.autoscaling.minShards":   shards,
	"backend.autoscaling.maxShards":   shards,
	"backend.copies":                  func(count int64) []string { return layout(1, count) },
	"attestation.minSvn":              func(svn int64) []string { return policy("minSvn", svn) },
	"attestation.minEvaluationNumber": func(number int64) []string { return policy("minEvaluationNumber", number) },
	"attestation.mrEnclaves":          policyList("mrEnclaves", "%064x"),
	"attestation.platformIds":         policyList("platformIds", "%032x"),
	"attestation.approvalKeys":        policyList("approvalKeys", "%064x"),
	"attestation.acceptedAdvisories":  policyList("acceptedAdvisories", "INTEL-SA-%05d"),
}

// operatorsOwn are the fields whose limits no Rust program has.
var operatorsOwn = regexp.MustCompile(`^(gateway|mesh|monitoring|sgx|entry\.signUpTokens)\.|^entry\.replicas$|\.env$|^directory\.issuersSecret$|` +
	`^backend\.(partitions|autoscaling\.(clientsPerShard|scaleDownDelay))$|` +
	`^pir\.(serverKeySecret|store\.volume\.\w+|workers\.(m..Replicas|clientsPerWorker|scaleDownDelay))$`)

// start returns nil if a node with these settings comes to listen, and otherwise its last words.
func start(t *testing.T, settings []string) error {
	t.Helper()
	return startProgram(t, settings, h.Binary("pingpong-node"))
}

func startProgram(t *testing.T, settings []string, command ...string) error {
	t.Helper()
	// The node dials this in place of any backend.
	egress, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = egress.Close() }()
	usual := []string{
		"-i", "PINGPONG_ROLE=entry", "PINGPONG_CLUSTER=ranges", "PINGPONG_EGRESS=" + egress.Addr().String(),
		"PINGPONG_LISTEN=127.0.0.1:0", "PINGPONG_METRICS_LISTEN=127.0.0.1:0",
	}
	node := h.Start(t, "env", slices.Concat(usual, settings, command)...)
	defer node.Stop()
	listens := func() bool { return strings.Contains(node.Stderr.String(), `"message":"listening"`) }
	require.Eventually(t, func() bool { return listens() || !node.Running() }, h.Timeout, 10*time.Millisecond)
	return h.Unless(listens(), "%s", &node.Stderr)
}

func TestTheNodeTakesEveryRangeOfTheCRDAndRefusesWhatLiesBeyondASharedOne(t *testing.T) {
	ranges := map[string]bounds{}
	collect(t, "", spec(t), ranges)
	for _, known := range []map[string]setting{same, within} {
		for path := range known {
			assert.Contains(t, ranges, path)
		}
	}
	for path, b := range ranges {
		if operatorsOwn.MatchString(path) || pirs[path] != nil || directories[path] != nil {
			continue
		}
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			set, exact := same[path]
			if !exact {
				set = within[path]
			}
			require.NotNil(t, set, "say how this field reaches a node, or that it is the operator's own")
			if path == "retention" {
				b.step = 1000 // The node counts it in whole seconds.
			}
			for outwards, limit := range map[int64]*int64{-b.step: b.least, b.step: b.most} {
				if limit == nil {
					continue
				}
				assert.NoError(t, start(t, set(*limit)), *limit)
				if exact {
					assert.NoError(t, start(t, set(*limit-outwards)), *limit-outwards)
					assert.Error(t, start(t, set(*limit+outwards)), *limit+outwards)
				}
			}
			if exact && b.step > 1 && path != "retention" {
				assert.ErrorContains(t, start(t, set(*b.least+b.step/2)), "multiple")
			}
		})
	}
}

func TestTheLargestStoreOfEachEnclaveSizeIsTheNodes(t *testing.T) {
	assertLargestMemory(t, fmt.Sprint(spec(t).Properties["backend"].Rules), func(settings []string) error { return start(t, append(settings, backend)) })
}

func assertLargestMemory(t *testing.T, rules string, start func(settings []string) error) {
	t.Helper()
	rule := regexp.MustCompile(`MiB <= \(self.enclaveSize == '1Gi' \? (\d+) : self.enclaveSize == '4Gi' \? (\d+) : (\d+)`).FindStringSubmatch(rules)
	require.NotNil(t, rule)
	for i, size := range []string{"1G", "4G", "16G"} {
		most, err := strconv.ParseInt(rule[i+1], 10, 64)
		require.NoError(t, err)
		set := variable("MEMORY", "%d", "ENCLAVE_SIZE="+size)
		assert.NoError(t, start(set(most<<20)), size)
		assert.ErrorContains(t, start(set((most+1)<<20)), "has room for", size)
	}
}

func TestTheLargestStoreBesideManyThreadsIsTheNodes(t *testing.T) {
	backendSpec := spec(t).Properties["backend"]
	rule := regexp.MustCompile(`self.threads <= (\d+) \|\| self.storeMiB <= (\d+)`).FindStringSubmatch(fmt.Sprint(backendSpec.Rules))
	require.NotNil(t, rule)
	fewThreads, _ := strconv.ParseInt(rule[1], 10, 64)
	lesserStore, _ := strconv.ParseInt(rule[2], 10, 64)
	with := func(threads, storeMiB int64) error {
		return start(t, variable("MEMORY", "%d", backend, "ENCLAVE_SIZE=1G", fmt.Sprint("PINGPONG_THREADS=", threads))(storeMiB<<20))
	}
	mostThreads := *backendSpec.Properties["threads"].Maximum
	assert.NoError(t, with(fewThreads, 768))
	assert.ErrorContains(t, with(fewThreads+1, 768), "has room for")
	assert.NoError(t, with(mostThreads, lesserStore))
	assert.ErrorContains(t, with(mostThreads, lesserStore+1), "has room for")
}

func TestThePlannerAllowsTheCopiesThatTheCRDDoes(t *testing.T) {
	plan := func(copies int64) error {
		_, err := h.Try("", h.Binary("pingpong"), "plan", "--clients", "10", "--copies", fmt.Sprint(copies))
		return err
	}
	most := *spec(t).Properties["backend"].Properties["copies"].Maximum
	assert.NoError(t, plan(most))
	assert.ErrorContains(t, plan(most+1), "--copies")
}

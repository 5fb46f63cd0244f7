package ranges_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// directories are the fields that reach a copy of the directory, which takes at least what the CRD does.
var directories = map[string]setting{
	"directory.capacity": variable("DIRECTORY_CAPACITY", "%d", fmt.Sprint("PINGPONG_MEMORY=", int64(8)<<30)),
	"directory.memoryMiB": func(size int64) []string {
		return variable("MEMORY", "%d", "PINGPONG_DIRECTORY_CAPACITY=1")(size << 20)
	},
	"directory.lookupsPerDay": variable("DIRECTORY_LOOKUPS_PER_DAY", "%d"),
	"directory.lettersPerDay": variable("DIRECTORY_LETTERS_PER_DAY", "%d"),
	"directory.copies": func(count int64) []string {
		var copies []string
		for ordinal := range count {
			copies = append(copies, fmt.Sprintf("directory-%d.test:1", ordinal))
		}
		shard := map[string]any{"id": 0, "copies": []string{"backend.test:1"}}
		encoded, _ := json.Marshal(map[string]any{"version": 1, "epoch": 1, "shards": []any{shard}, "directory": copies})
		return []string{"PINGPONG_LAYOUT=" + string(encoded)}
	},
}

func startDirectory(t *testing.T, settings []string) error {
	t.Helper()
	usual := []string{"PINGPONG_ROLE=directory", "PINGPONG_DIRECTORY_VOLUME=" + t.TempDir(), "PINGPONG_DIRECTORY_RECEIPT_KEY=" + strings.Repeat("k", 32)}
	return start(t, slices.Concat(usual, settings))
}

func TestTheDirectoryTakesEveryRangeOfTheCRD(t *testing.T) {
	ranges := map[string]bounds{}
	collect(t, "", spec(t), ranges)
	for path, set := range directories {
		require.Contains(t, ranges, path)
		for _, limit := range []*int64{ranges[path].least, ranges[path].most} {
			if limit != nil {
				assert.NoError(t, startDirectory(t, set(*limit)), "%s %d", path, *limit)
			}
		}
	}
}

func TestTheCRDsRulesOnTheDirectorysMemoryAreTheNodes(t *testing.T) {
	rules := fmt.Sprint(spec(t).Properties["directory"].Rules)
	require.Regexp(t, `self.capacity <= 2048 \* \(\(has\(self.memoryMiB\)[^)]*\) - 8\)`, rules)
	capacity := variable("DIRECTORY_CAPACITY", "%d", fmt.Sprint("PINGPONG_MEMORY=", 16<<20))
	assert.NoError(t, startDirectory(t, capacity(2048*(16-8))))
	assert.ErrorContains(t, startDirectory(t, capacity(2048*(16-8)+1)), "needs at least")

	assertLargestMemory(t, rules, func(settings []string) error { return startDirectory(t, settings) })
}

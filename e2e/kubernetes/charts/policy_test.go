package charts_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

var (
	build         = strings.Repeat("34", 32)
	releasePolicy = `{
  "version": 1, "platform": "SGX", "productId": 1, "minSvn": 1, "minEvaluationNumber": 21,
  "mrSigner": "` + signer + `",
  "mrEnclaves": ["` + build + `"]
}
`
)

// withPolicy returns the spec.attestation that the production values and a policy file give.
func withPolicy(t *testing.T, policy, attestation string) (any, error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "policy.json")
	require.NoError(t, os.WriteFile(file, []byte(policy), 0o600))
	manifest, err := helm("prod", "{gateway: {host: chat.example.org}, attestation: "+attestation+"}",
		"template", "--show-only", "templates/cluster.yaml", "--set-file", "attestation.policy="+file)
	var cluster resource
	require.NoError(t, yaml.UnmarshalStrict([]byte(manifest), &cluster))
	return cluster.Spec["attestation"], err
}

func TestOneValueGivesTheClusterTheReleasesPolicyHoweverTheFileWasSaved(t *testing.T) {
	want := object{"mrSigner": signer, "mrEnclaves": []any{build}, "minSvn": 1.0, "minEvaluationNumber": 21.0}
	for _, policy := range []string{releasePolicy, "\ufeff" + strings.ReplaceAll(releasePolicy, "\n", "\r\n")} {
		got, err := withPolicy(t, policy, "{}")
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	inline := render[resource](t, "cluster.yaml", "prod", "{gateway: {host: chat.example.org}, attestation: {policy: "+releasePolicy+"}}")
	assert.Equal(t, want, inline.Spec["attestation"])
}

func TestValuesMayAddToThePolicyAndNotContradictIt(t *testing.T) {
	got, err := withPolicy(t, releasePolicy, "{mrSigner: '"+signer+"', minSvn: 1, acceptedAdvisories: []}")
	require.NoError(t, err)
	assert.Subset(t, got, object{"mrEnclaves": []any{build}, "acceptedAdvisories": []any{}})

	_, err = withPolicy(t, releasePolicy, "{mrSigner: '"+build+"'}")
	assert.ErrorContains(t, err, "attestation.mrSigner differs from attestation.policy")
}

func TestAPolicyThatPinsNothingOrIsNotForThisClusterIsRefused(t *testing.T) {
	changed := func(from, to string) string { return strings.Replace(releasePolicy, from, to, 1) }
	for policy, complaint := range map[string]string{
		`{"version": 1, "platform": "SGX", "mrSigner": null}`: "would admit anybody's enclave",
		"":                                      "is not a policy",
		"null":                                  "is not a policy",
		"<html>Not found</html>":                "is not a policy",
		"\xff\xfe{\x00}\x00":                    "JSON in UTF-8",
		changed(`"version": 1`, `"version": 2`): "has version 2",
		changed(`"SGX"`, `"Simulated"`):         "has platform Simulated, and this cluster needs SGX",
		changed(`"productId": 1`, `"productId": 7`): "has productId 7",
		changed("mrEnclaves", "mrEnclave"):          `unknown field "mrEnclave"`,
	} {
		_, err := withPolicy(t, policy, "{}")
		assert.ErrorContains(t, err, complaint, policy)
	}
	_, err := helm("prod", "{gateway: {host: chat.example.org}, attestation: {mrSigner: null}}", "template")
	assert.ErrorContains(t, err, "attestation.mrSigner is missing")
}

package manager_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"pingpong.dev/operator/api/v1alpha1"
)

func TestTheSamplesApply(t *testing.T) {
	t.Parallel()
	w := newNamespace(t)
	samples, err := filepath.Glob(filepath.Join(repository, "crds/samples/*.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, samples)
	for _, sample := range samples {
		document, err := os.ReadFile(sample)
		require.NoError(t, err)
		assert.NoError(t, w.create(string(document), client.DryRunAll), sample)
	}
}

func TestEveryReleasesResourceIsStillTakenAndKeptAsItIs(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"frozen-v1alpha1.yaml", "frozen-v1alpha1-rings.yaml"} {
		t.Run(file, func(t *testing.T) { assertKept(t, file) })
	}
}

func assertKept(t *testing.T, file string) {
	document, err := os.ReadFile(filepath.Join("testdata", file))
	require.NoError(t, err)
	w := newNamespace(t)
	require.NoError(t, w.create(string(document)))
	w.awaitReason("Ready", "Suspended")

	var written, kept struct{ Spec map[string]any }
	require.NoError(t, yaml.Unmarshal(document, &written))
	encoded, err := yaml.Marshal(w.cluster())
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(encoded, &kept))
	assertHolds(t, written.Spec, kept.Spec, "spec")
}

// assertHolds lets a later version add fields with defaults.
func assertHolds(t *testing.T, written, kept any, path string) {
	fields, isObject := written.(map[string]any)
	if !isObject {
		assert.Equal(t, written, kept, path)
	}
	keptFields, _ := kept.(map[string]any)
	for field, value := range fields {
		assertHolds(t, value, keptFields[field], path+"."+field)
	}
}

func TestANewClusterKeepsTextsForThirtyDaysAndHasTheFileLane(t *testing.T) {
	t.Parallel()
	w := newWorld(t, smallest)
	spec := w.cluster().Spec
	assert.Equal(t, 30*24*time.Hour, spec.Retention.Duration)
	assert.Equal(t, v1alpha1.Protocol{CellBytes: 256, Friends: 512, Writes: 1, Reads: 1, RingCells: 512}, spec.Protocol)
	assert.Equal(t, v1alpha1.Files{Enabled: new(true), CellBytes: 4096, RingCells: 256}, spec.Files)
	w.awaitStatus(func(c *assert.CollectT, status v1alpha1.ClusterStatus) {
		assert.EqualValues(c, "Broadcast", status.Routing)
	})
}

func TestRemovingPartitionsNeverChangesTheRoutingUnasked(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "{platform: Simulated, suspend: true, backend: {partitions: 2}}")
	require.ErrorContains(t, w.tryChange("{backend: {partitions: 1}}"), "set routing instead")
	require.ErrorContains(t, w.tryChange("{backend: {partitions: null}}"), "spec.backend.routing")
	w.change("{backend: {partitions: null, routing: Padded}}")

	newWorld(t, "{platform: Simulated, suspend: true, backend: {partitions: 1}}").change("{backend: {partitions: null}}")
}

func TestABadSpecIsRefusedWithTheFieldNamed(t *testing.T) {
	t.Parallel()
	w := newNamespace(t)
	for fields, named := range map[string]string{
		"roundInterval: 5ms":                                         "spec.roundInterval",
		"roundInterval: soon":                                        "spec.roundInterval",
		"retention: 3d":                                              "write days as hours",
		"retention: 721h":                                            "spec.retention",
		"clusterId: two words":                                       "spec.clusterId",
		"protocol: {cellBytes: 300}":                                 "spec.protocol.cellBytes",
		"protocol: {ringCells: 100}":                                 "spec.protocol.ringCells",
		"protocol: {ringCells: 16448}":                               "spec.protocol.ringCells",
		"files: {cellBytes: 992}":                                    "spec.files.cellBytes",
		"files: {cellBytes: 16416}":                                  "spec.files.cellBytes",
		"files: {ringCells: 0}":                                      "spec.files.ringCells",
		"backend: {routing: padded}":                                 "spec.backend.routing",
		"entry: {replicas: 0}":                                       "spec.entry.replicas",
		"entry: {enclaveSize: 2Gi}":                                  "spec.entry.enclaveSize",
		"backend: {shards: 0}":                                       "spec.backend.shards",
		"backend: {partitions: 17}":                                  "spec.backend.partitions",
		"backend: {storeMiB: 4000}":                                  "spec.backend.storeMiB",
		"backend: {autoscaling: {minShards: 3, maxShards: 2}}":       "spec.backend.autoscaling.maxShards",
		"backend: {autoscaling: {maxShards: 2, scaleDownDelay: 1s}}": "spec.backend.autoscaling.scaleDownDelay",
		"entry: {signUpTokens: {name: A_B}}":                         "spec.entry.signUpTokens.name",
		"entry: {signUp: token}":                                     "spec.entry.signUp",
		"commonLabels: {pingpong.dev/partition: a}":                  "the operator's own",
		"podLabels: {two words: a}":                                  "spec.podLabels",
		"gateway: {podLabels: {a: 1.0+b}}":                           "spec.gateway.podLabels.a",
		"attestation: {mrSigner: abc}":                               "spec.attestation.mrSigner",
		"attestation: {mrEnclaves: []}":                              "spec.attestation.mrEnclaves",
		"attestation: {acceptedTcbStatuses: [Revoked]}":              "spec.attestation.acceptedTcbStatuses[0]",
		"gateway: {host: 'https://chat'}":                            "spec.gateway.host",
		"gateway: {issuerRef: {name: acme}}":                         "spec.gateway.host",
		"gateway: {service: {type: ClusterIP, nodePort: 1}}":         "spec.gateway.service.nodePort",
		"mesh: {certificateLifetime: 10s}":                           "spec.mesh.certificateLifetime",
		"sgx: {aesmSocketDirectory: /etc}":                           "spec.sgx.aesmSocketDirectory",

		"mode: PIR, directory: {enabled: true}":       "the directory needs enclaves",
		"directory: {copies: 4}":                      "spec.directory.copies",
		"directory: {capacity: 0}":                    "spec.directory.capacity",
		"directory: {capacity: 1032193}":              "raise memoryMiB or enclaveSize",
		"directory: {capacity: 16385, memoryMiB: 16}": "raise memoryMiB or enclaveSize",
		"directory: {memoryMiB: 769}":                 "spec.directory.memoryMiB",
		"directory: {volumeMiB: 9438}":                "spec.directory.volumeMiB",
		"directory: {issuersSecret: A_B}":             "spec.directory.issuersSecret",

		"mode: pir":             "spec.mode",
		"pir: {ringCells: 100}": "spec.pir.ringCells",
		"mode: PIR, pir: {maxAccounts: 4097, ringCells: 128}":                            "spec.pir.maxAccounts",
		"mode: PIR, pir: {maxAccounts: 513}, protocol: {cellBytes: 4096}":                "spec.pir.maxAccounts",
		"mode: PIR, pir: {maxAccounts: 1, ringCells: 1088}, protocol: {cellBytes: 4096}": "spec.pir.ringCells",
		"pir: {store: {volume: {size: lots}}}":                                           "spec.pir.store.volume.size",
		"pir: {workers: {minReplicas: 9}}":                                               "spec.pir.workers.maxReplicas",
		"pir: {workers: {maxClients: 500}}":                                              "spec.pir.workers.clientsPerWorker",
	} {
		assert.ErrorContains(t, w.create(manifest("chat", "{platform: Simulated, "+fields+"}"), client.DryRunAll), named, fields)
	}
	assert.ErrorContains(t, w.create(manifest("chat", "{}"), client.DryRunAll), "spec.attestation.mrSigner", "SGX is the default")
	assert.ErrorContains(t, w.create(manifest("chat", "{attestation: {mrSigner: null}}"), client.DryRunAll), "spec.attestation.mrSigner")
	for _, name := range []string{"a.b", "1chat", strings.Repeat("a", 41)} {
		assert.ErrorContains(t, w.create(manifest(name, smallest), client.DryRunAll), "metadata.name")
	}
}

func TestWhatProfilesCarryCannotChange(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "{platform: Simulated, attestation: {mrSigner: "+strings.Repeat("ab", 32)+"}, protocol: {friends: 64}}")
	for change, named := range map[string]string{
		"{platform: SGX}":              "spec.platform",
		"{mode: PIR}":                  "spec.mode",
		"{clusterId: other}":           "spec.clusterId",
		"{protocol: {cellBytes: 512}}": "spec.protocol.cellBytes",
		"{protocol: null}":             "spec.protocol.friends",
	} {
		assert.ErrorContains(t, w.tryChange(change), named)
	}
}

func TestEveryFieldIsDocumented(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"clusters", "dropservers", "relays", "guards"} {
		assertDocumented(t, "crds/pingpong.dev_pingpong"+kind+".yaml")
	}
}

func assertDocumented(t *testing.T, file string) {
	document, err := os.ReadFile(filepath.Join(repository, file))
	require.NoError(t, err)
	var crd apiextensionsv1.CustomResourceDefinition
	require.NoError(t, yaml.Unmarshal(document, &crd))

	var walk func(path string, schema apiextensionsv1.JSONSchemaProps)
	walk = func(path string, schema apiextensionsv1.JSONSchemaProps) {
		if schema.Items != nil {
			schema = *schema.Items.Schema
		}
		for name, field := range schema.Properties {
			if path+name != "metadata" {
				assert.NotEmpty(t, field.Description, path+name)
			}
			walk(path+name+".", field)
		}
	}
	walk("", *crd.Spec.Versions[0].Schema.OpenAPIV3Schema)
}

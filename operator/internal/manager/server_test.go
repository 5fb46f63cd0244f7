package manager_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/manifests"
	"pingpong.dev/operator/internal/names"
	"pingpong.dev/operator/internal/serverkey"
)

var (
	strangersKey     = strings.Repeat("ab", 32)
	strangersDropKey = strings.Repeat("ab", 64)
)

func TestADropServerPublishesItsKeyBeforeItKnowsItsPeerAndIsReadyOnceLinked(t *testing.T) {
	t.Parallel()
	s := newNamespace(t).newServer(names.DropKind, "{side: A, workBits: 0}")
	key := s.start()
	status := s.awaitReason("Stalled", "AwaitingPeer")
	assert.Equal(t, []string{key, "office-drop." + s.namespace + ".svc.cluster.local:7400"}, []string{status.PublicKey, status.Address})
	assert.Empty(t, await[networkingv1.NetworkPolicy](s.world, "office-drop").Spec.Egress)
	require.ErrorContains(t, s.tryChange("{peer: {key: "+strings.ToUpper(key)+", url: 'https://b.example'}}"), "this server's own key")

	s.change("{peer: {key: " + strangersDropKey + ", url: 'https://b.example'}}")
	assert.Equal(t, key, s.start())
	workload, pod := s.workload()
	assert.Subset(t, pod.Spec.Containers[0].Env, []corev1.EnvVar{
		{Name: "PINGPONG_DROP_SIDE", Value: "a"}, {Name: "PINGPONG_DROP_PEER_URL", Value: "https://b.example"},
		{Name: "PINGPONG_DROP_RETENTION", Value: "1209600000ms"}, {Name: "PINGPONG_DROP_WORK_BITS", Value: "0"},
	})
	claim := workload.(*appsv1.StatefulSet).Spec.VolumeClaimTemplates[0]
	assert.Equal(t, "8Gi", claim.Spec.Resources.Requests.Storage().String())
	s.awaitReason("Ready", "NotLinked", "no write is taken")
	s.awaitReason("Colocated", "Elsewhere")

	s.answer.Store(`{"side": "a", "peer_up": true, "desks": 2}`)
	s.awaitReason("Ready", "Available")
	assert.Equal(t, new(int32(2)), await[v1alpha1.PingPongDropServer](s.world, "office").Status.Desks)
}

func TestBothSidesInOneKubernetesAreFoundByKeyWhateverTheirNamespacesAndAddresses(t *testing.T) {
	t.Parallel()
	a, b := newNamespace(t).newServer(names.DropKind, "{side: A}"), newNamespace(t).newServer(names.DropKind, "{side: B}")
	keyA, keyB := a.start(), b.start()
	a.change("{peer: {key: " + strings.ToUpper(keyB) + ", url: 'https://partner.example'}}")
	b.change("{peer: {key: " + keyA + "}}")
	for _, side := range []*server{a, b} {
		side.awaitReason("Colocated", "BothSidesHere", "for development only")
		side.awaitEvent("BothSidesHere")
	}
	require.NoError(t, api.Delete(t.Context(), b.blank()))
	a.awaitReason("Colocated", "Elsewhere")
	a.change("{peer: {url: 'http://by-hand.other.svc:7400'}}")
	a.awaitReason("Colocated", "BothSidesHere")
}

func TestARelayIsReadyWithEveryGuardAndColocatedUntilOneRunsElsewhere(t *testing.T) {
	t.Parallel()
	w := newNamespace(t)
	relay, guard := w.newServer(names.RelayKind, "{}"), w.newServer(names.GuardKind, "{}")
	relayKey, guardKey := relay.start(), guard.start()
	for _, s := range []*server{relay, guard} {
		s.awaitReason("Stalled", "AwaitingRoster")
		s.change(withRoster(relayKey, guardKey))
		s.awaitReason("Colocated", "AllGuardsHere")
	}
	relay.change(withRoster(relayKey, guardKey, strangersKey))
	relay.answer.Store(`{"guards": 2, "guardsUp": 1}`)
	relay.start()
	relay.awaitReason("Colocated", "Elsewhere")
	relay.awaitReason("Ready", "NotLinked", "1 of its 2 guards")
	guard.start()
	guard.awaitReason("Ready", "NotLinked", "the relay has not connected")

	relay.answer.Store(`{"guards": 2, "guardsUp": 2, "members": 5, "crowd": 4}`)
	guard.answer.Store(`{"relayUp": 1}`)
	require.NoError(t, api.Status().Patch(t.Context(), await[corev1.Service](w, "office-guard"), w.merge("status: {loadBalancer: {ingress: [{ip: 203.0.113.7}]}}")))
	relay.awaitReason("Ready", "Available")
	guard.awaitReason("Ready", "Available")
	status := await[v1alpha1.PingPongRelay](w, "office").Status
	assert.Equal(t, []any{"2/2", int32(5), int32(4)}, []any{status.Guards, *status.Members, *status.Crowd})
	await(w, "office", func(c *assert.CollectT, guard *v1alpha1.PingPongGuard) {
		assert.Equal(c, "203.0.113.7:7200", guard.Status.Address)
	})
	assert.Empty(t, await[networkingv1.NetworkPolicy](w, "office-guard").Spec.Egress)
}

func TestAWrongRosterOrASuspendedSpecReplacesNothingAndANewKeyComesWithItsRoster(t *testing.T) {
	t.Parallel()
	s := newNamespace(t).newServer(names.GuardKind, "{}")
	key := s.start()
	s.change(withRoster(strangersKey, key))
	s.start()
	s.awaitReason("Ready", "NotLinked")
	_, working := s.workload()

	for _, c := range []struct{ spec, reason string }{
		{withRoster(key, strangersKey), "KeyNotInRoster"},
		{`{roster: '{"signature": '}`, "RosterInvalid"},
		{strings.Replace(withRoster(strangersKey, key), `\"version\":1`, `\"version\":2`, 1), "RosterInvalid"},
		{"{suspend: true, roster: null}", "Suspended"},
	} {
		s.change(c.spec)
		s.awaitReason("Ready", c.reason)
		_, now := s.workload()
		assert.Equal(t, working, now, c.spec)
	}

	file := serverkey.NewFor(names.Guard)
	newKey, err := serverkey.PublicFor(names.Guard, file)
	require.NoError(t, err)
	require.NoError(t, api.Create(t.Context(), &corev1.Secret{ObjectMeta: s.meta("own"), StringData: map[string]string{"key": file}}))
	s.change("{suspend: false, keySecret: own, " + withRoster(strangersKey, newKey)[1:])
	s.awaitReason("Ready", "Progressing", "the Secret own")
	s.start()
	assert.Equal(t, newKey, s.awaitReason("Ready", "NotLinked").PublicKey)
	s.awaitEvent("ServerKeyChanged")
}

func TestAServersKeyOutlivesItAndIsNotReplacedOnceDeleted(t *testing.T) {
	t.Parallel()
	s := newNamespace(t).newServer(names.RelayKind, "{}")
	key := s.start()
	s.awaitReason("Stalled", "AwaitingRoster")
	secret := await[corev1.Secret](s.world, "office-relay-key")
	assert.Empty(t, secret.OwnerReferences)

	again := newNamespace(t)
	require.NoError(t, api.Create(t.Context(), &corev1.Secret{ObjectMeta: again.meta(secret.Name), Data: secret.Data}))
	assert.Equal(t, key, again.newServer(names.RelayKind, "{}").start())

	require.NoError(t, api.Delete(t.Context(), secret))
	s.change("{timeout: 6s}")
	s.awaitReason("Stalled", "AwaitingRoster")
	assert.True(t, s.lacks(secret.Name, &corev1.Secret{}))
}

func TestAServerOverwritesNobodyElsesObject(t *testing.T) {
	t.Parallel()
	w := newNamespace(t)
	require.NoError(t, w.create("{apiVersion: v1, kind: Service, metadata: {name: office-guard}, spec: {ports: [{port: 1}]}}"))
	w.newServer(names.GuardKind, "{}").awaitReason("Stalled", "NameConflict", "Service office-guard exists and is not this server's")
}

func TestTheAPIServerTakesARelaysPolicyWhateverItsRangesOverlap(t *testing.T) {
	t.Parallel()
	s := newNamespace(t).newServer(names.RelayKind, `{guardRanges: [10.9.9.9/8], exit: {ipv6: true, allow: [10.0.0.0/8, 10.1.0.0/16, 'FD00::1/8'],
  deny: [10.1.0.0/16, 10.1.2.3/24, 11.0.0.0/8, '2a00:1:2:3:4:5:6:7/128']}, `+withRoster(strangersKey, strangersKey)[1:])
	s.awaitReason("Ready", "Progressing")
	assert.Len(t, await[networkingv1.NetworkPolicy](s.world, "office-relay").Spec.Egress, 4)
}

func TestABadServerSpecIsRefusedWithTheFieldNamed(t *testing.T) {
	t.Parallel()
	w := newNamespace(t)
	refused := func(kind names.ServerKind, base string, cases map[string]string) {
		require.NoError(t, w.create(serverManifest(kind, "{"+base+"}"), client.DryRunAll))
		for fields, named := range cases {
			assert.ErrorContains(t, w.create(serverManifest(kind, "{"+base+fields+"}"), client.DryRunAll), named, fields)
		}
	}
	peer := "peer: {key: " + strangersDropKey
	refused(names.DropKind, "side: A, ", map[string]string{
		peer + "}":                               "spec.peer.url",
		peer + ", url: b.example}":               "spec.peer.url",
		peer + ", url: 'https://b:70000'}":       "spec.peer.url",
		"peer: {key: abc, url: 'https://b'}":     "spec.peer.key",
		"newsroomKeys: [abc]":                    "spec.newsroomKeys[0]",
		"mailboxBytes: 1500":                     "spec.mailboxBytes",
		"mailboxes: 1048576, mailboxBytes: 8192": "at most 4 GiB",
		"epoch: 1500ms":                          "spec.epoch",
		"epoch: 19s, retention: 1h":              "spec.writeInterval",
		"retention: 14d":                         "write days as hours",
		"retention: 30m":                         "must be at least epoch",
		"retention: 720h":                        "spec.volume.size",
		"service: {nodePort: 30000}":             "spec.service.nodePort",
		"service: {sourceRanges: [1.0.0.0/8]}":   "spec.service.sourceRanges",
	})
	ranges := map[string]string{"epoch: 9s": "spec.epoch", "timeout: 11m": "spec.timeout"}
	for _, bad := range []string{"10.0.0.1", "10.0.0.256/8", "010.0.0.0/8", "10.0.0.0/33", "1::2::3/64", "1:2:3:4::5:6:7:8/64", "::/129"} {
		ranges["exit: {deny: ['"+bad+"']}"] = "spec.exit.deny[0]"
	}
	refused(names.RelayKind, "", ranges)
	refused(names.GuardKind, "", map[string]string{
		`roster: '{"secret": "00", "roster": {"signature": "00"}}'`: "a roster is public",
		"roster: roster.json": "is not a signed roster",
		"exit: {}":            "spec.exit",
	})
}

func TestWhatADropServersVolumeCannotFollowIsRefusedAndAllElseRolls(t *testing.T) {
	t.Parallel()
	s := newNamespace(t).newServer(names.DropKind, "{side: B, peer: {key: "+strangersDropKey+"}}")
	for change, named := range map[string]string{
		"{side: A, peer: {url: 'https://b'}}":             "spec.side",
		"{peer: null}":                                    "spec.peer",
		"{peer: {key: " + strings.Repeat("cd", 64) + "}}": "spec.peer.key",
		"{mailboxes: 640}":                                "spec.mailboxes",
		"{mailboxBytes: 2048}":                            "spec.mailboxBytes",
		"{boardCells: 128}":                               "spec.boardCells",
		"{epoch: 2h}":                                     "spec.epoch",
		"{volume: {size: 9Gi}}":                           "edit its PersistentVolumeClaim",
	} {
		assert.ErrorContains(t, s.tryChange(change), named)
	}
	s.workload()
	s.change(fmt.Sprintf("{epoch: 60m, retention: 720h, commonLabels: {team: desk}, newsroomKeys: [%s, %s]}", strangersKey, strings.Repeat("cd", 32)))
	_, pod := s.workload()
	assert.Contains(t, pod.Spec.Containers[0].Env, corev1.EnvVar{Name: "PINGPONG_DROP_NEWSROOM_KEYS", Value: strangersKey + "," + strings.Repeat("cd", 32)})
	assert.Equal(t, "desk", pod.Labels["team"])
}

func TestTheFirstReleasesServersAreStillTakenAndKeptAsTheyAre(t *testing.T) {
	t.Parallel()
	file, err := os.ReadFile("testdata/frozen-v1alpha1-servers.yaml")
	require.NoError(t, err)
	w := newNamespace(t)
	for i, document := range strings.Split(string(file), "\n---\n") {
		require.NoError(t, w.create(document))
		s := &server{world: w, kind: names.ServerKinds[i]}
		s.awaitReason("Ready", "Suspended")

		stored := s.blank()
		require.NoError(t, api.Get(t.Context(), client.ObjectKeyFromObject(stored), stored))
		encoded, err := yaml.Marshal(stored)
		require.NoError(t, err)
		var written, kept struct{ Spec map[string]any }
		require.NoError(t, yaml.Unmarshal([]byte(document), &written))
		require.NoError(t, yaml.Unmarshal(encoded, &kept))
		assertHolds(t, written.Spec, kept.Spec, "spec")
	}
}

func TestAnOperatorThatLacksAServersCRDRunsClustersAndTakesUpServersOnceItIsApplied(t *testing.T) {
	stopOperator()
	definition := &unstructured.Unstructured{}
	definition.SetAPIVersion("apiextensions.k8s.io/v1")
	definition.SetKind("CustomResourceDefinition")
	definition.SetName("pingpongguards.pingpong.dev")
	require.NoError(t, api.Delete(t.Context(), definition))
	w := newWorld(t, smallest)
	w.eventually(func(c *assert.CollectT) {
		assert.Error(c, api.Get(t.Context(), client.ObjectKeyFromObject(definition), definition))
	})
	require.NoError(t, startOperator(manifests.Scraping{}))
	relay := w.newServer(names.RelayKind, "{}")
	await[appsv1.Deployment](w, "chat-entry")
	require.True(t, w.lacks("office-relay", &appsv1.Deployment{}))

	require.NoError(t, applyChart("pingpong-operator"))
	relay.workload()
}

func TestAnOperatorForServersOnlyNeedsNoRightsOverClustersOrCertificates(t *testing.T) {
	require.NoError(t, applyChart("servers", "--set", "serversOnly=true,crds.enabled=false"))
	user := rest.CopyConfig(asAdmin)
	user.Impersonate.UserName = "system:serviceaccount:" + operatorNamespace + ":servers"
	stopOperator()
	require.NoError(t, startOperatorAs(user, manifests.Scraping{Annotate: true}, true))
	t.Cleanup(func() { replaceOperator(t, manifests.Scraping{}) })

	w := newWorld(t, smallest)
	w.newServer(names.DropKind, "{side: B}").workload()
	w.newServer(names.RelayKind, "{}").workload()
	guard := w.newServer(names.GuardKind, "{}")
	guard.change(withRoster(strangersKey, guard.start()))
	guard.start()
	guard.awaitReason("Ready", "NotLinked")
	await(w, fmt.Sprint("office-guard-", podsStarted.Load()), func(c *assert.CollectT, pod *corev1.Pod) {
		assert.Equal(c, "9090", pod.Annotations["prometheus.io/port"])
	})
	assert.True(t, w.lacks("chat-entry", &appsv1.Deployment{}))
}

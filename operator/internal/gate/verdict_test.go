package gate

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"pingpong.dev/operator/internal/attestor"
)

func TestAPodIsEvictedForItsOwnFailureAndNeverForAnOutage(t *testing.T) {
	var (
		fresh     = podState{oldPolicy: true, policyAge: time.Hour}
		good      = podState{admitted: true, certified: true, policyAge: time.Hour}
		expired   = podState{admitted: true, policyAge: time.Hour}
		asked     = podState{admitted: true, certified: true, oldPolicy: true, policyAge: time.Minute}
		overdue   = podState{admitted: true, certified: true, oldPolicy: true, policyAge: time.Hour}
		forgotten = podState{admitted: true, oldPolicy: true, policyAge: time.Hour}
		refused   = &attestor.Refusal{Reason: "OldSvn"}
	)
	for sentence, test := range map[string]struct {
		pod         podState
		obstacle    error
		open, evict bool
		reason      string
	}{
		"a pod with all that it needs is ready":             {good, nil, true, false, "Admitted"},
		"a renewal under way changes nothing":               {good, errIssuing, true, false, "Admitted"},
		"a new pod waits for its certificate":               {fresh, errIssuing, false, false, "AttestationPending"},
		"a new pod may be slow to start":                    {fresh, errSilent, false, false, "AttestationPending"},
		"a refused new pod stays, shut out":                 {fresh, refused, false, false, "OldSvn"},
		"a refused member goes":                             {good, refused, false, true, "OldSvn"},
		"a refused member goes after its certificate did":   {expired, refused, false, true, "OldSvn"},
		"a silent member keeps its certificate":             {good, errSilent, true, false, "AttestationPending"},
		"an expired member is unready but keeps its memory": {expired, attestor.ErrNoVerdict, false, false, "CertificateExpired"},
		"a member has time to answer a new policy":          {asked, errSilent, true, false, "AttestationPending"},
		"silence does not dodge a new policy":               {overdue, errSilent, false, true, "AttestationPending"},
		"the attestor's outage is not the member's fault":   {overdue, attestor.ErrNoVerdict, true, false, "AttestorUnavailable"},
		"nor is the API server's":                           {overdue, errors.New("timeout"), true, false, "AttestationPending"},
		"an old policy's grace ends with the certificate":   {forgotten, attestor.ErrNoVerdict, false, true, "AttestorUnavailable"},
	} {
		got := judge(test.pod, test.obstacle)
		assert.Equal(t, []any{test.open, test.evict, test.reason}, []any{got.open, got.evict, got.reason}, sentence)
	}
}

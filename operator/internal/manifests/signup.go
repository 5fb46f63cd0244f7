package manifests

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/names"
)

const envSignUpTokens = "PINGPONG_SIGN_UP_TOKENS"

// SignUp applies the default. entries is the Deployment that runs now, or nil.
//
// An entry checks the token of every session, and cannot tell an old account from a new one once the
// backends have restarted. So a cluster that has been open must never close unasked.
func SignUp(c *v1alpha1.PingPongCluster, entries *appsv1.Deployment) v1alpha1.SignUp {
	switch {
	case c.Spec.Entry.SignUp != "":
		return c.Spec.Entry.SignUp
	case c.Spec.Entry.SignUpTokens != nil:
		return v1alpha1.SignUpToken
	case c.Status.SignUp != "":
		return c.Status.SignUp
	// A backup restores workloads, and no status.
	case entries != nil && mountsTokens(entries):
		return v1alpha1.SignUpToken
	case entries != nil, c.Status.Layout != nil, c.Spec.RunsOn(v1alpha1.PlatformSimulated):
		return v1alpha1.SignUpOpen
	}
	return v1alpha1.SignUpToken
}

func mountsTokens(entries *appsv1.Deployment) bool {
	return slices.ContainsFunc(entries.Spec.Template.Spec.Containers, func(container corev1.Container) bool {
		return slices.ContainsFunc(container.Env, func(v corev1.EnvVar) bool { return v.Name == envSignUpTokens && v.ValueFrom != nil })
	})
}

// NeedsSignUpSecret is also true of an SGX cluster that nobody has asked to be open, so that its users
// can be given the token before it closes.
func (s Set) NeedsSignUpSecret() bool {
	spec := s.Cluster.Spec
	return spec.Entry.SignUpTokens == nil &&
		(s.Cluster.Status.SignUp == v1alpha1.SignUpToken || spec.Entry.SignUp == "" && spec.RunsOn(v1alpha1.PlatformSGX))
}

// SignUpSecret holds a cluster's first token.
func (s Set) SignUpSecret(token string) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: s.meta(names.SignUp(s.Cluster), nil), StringData: map[string]string{names.FileTokens: token + "\n"}}
	if s.Cluster.Spec.IsPIR() {
		secret.OwnerReferences = nil // The accounts outlive the resource, and need it to connect.
	}
	return secret
}

// signUpEnv says where entries find the tokens, if they ask for any.
func (s Set) signUpEnv() []corev1.EnvVar {
	if own := s.Cluster.Spec.Entry.SignUpTokens; own != nil {
		return []corev1.EnvVar{secretEnv(envSignUpTokens, own.Name, own.Key)}
	} else if s.Cluster.Status.SignUp == v1alpha1.SignUpToken {
		return []corev1.EnvVar{secretEnv(envSignUpTokens, names.SignUp(s.Cluster), names.FileTokens)}
	}
	return nil
}

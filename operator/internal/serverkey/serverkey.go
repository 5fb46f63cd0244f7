// Package serverkey handles the X25519 key that a PIR cluster's profile pins.
//
// The operator may read no Secret. So a container in each worker's pod derives the public key, and
// ends with it as its termination message, which the kubelet puts in the pod's status.
package serverkey

import (
	"crypto/ecdh"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"pingpong.dev/operator/internal/names"
)

const keyBytes = 32

// New makes a secret key, in hexadecimal.
func New() string {
	secret := make([]byte, keyBytes)
	rand.Read(secret)
	return hex.EncodeToString(secret)
}

// Public derives the public key. Its error never quotes the secret.
func Public(secret string) (string, error) {
	raw, err := hex.DecodeString(strings.TrimSpace(secret))
	if err != nil || len(raw) != keyBytes {
		return "", errors.New("the server key is not 64 hexadecimal digits; make one with `openssl rand -hex 32`")
	}
	key, err := ecdh.X25519().NewPrivateKey(raw)
	if err != nil {
		return "", err
	}
	return hex.EncodeToString(key.PublicKey().Bytes()), nil
}

// Reported returns the distinct public keys that pods have started with.
func Reported(members []corev1.Pod) (keys []string) {
	for i := range members {
		for _, container := range members[i].Status.InitContainerStatuses {
			ended := container.State.Terminated
			if container.Name != names.ContainerPublicKey || ended == nil || ended.ExitCode != 0 {
				continue
			}
			if raw, err := hex.DecodeString(ended.Message); err == nil && len(raw) == keyBytes && !slices.Contains(keys, ended.Message) {
				keys = append(keys, ended.Message)
			}
		}
	}
	return keys
}

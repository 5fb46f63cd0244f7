package serverkey_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pingpong.dev/operator/internal/serverkey"
)

func TestThePublicKeyIsThatOfRFC7748(t *testing.T) {
	public, err := serverkey.Public(" 77076D0A7318A57D3C16C17251B26645DF4C2F87EBC0992AB177FBA51DB92C2A\r\n")
	require.NoError(t, err)
	assert.Equal(t, "8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a", public)
}

func TestAMalformedKeyIsRefusedWithoutBeingQuoted(t *testing.T) {
	for _, secret := range []string{"", strings.Repeat("ab", 31), strings.Repeat("ab", 33), "0x" + strings.Repeat("ab", 31)} {
		_, err := serverkey.Public(secret)
		require.ErrorContains(t, err, "64 hexadecimal digits")
		assert.NotContains(t, err.Error(), "abab")
	}
}

package fleet

import (
	"testing"

	"kmaster/test/must"
)

func TestOnlyOneLineOfTextLosesItsLineBreak(t *testing.T) {
	for plain, want := range map[string]string{
		"pw\n": "pw", "\ufeffpw\r\n": "pw", "\tpw \n": "\tpw ", "pw\r": "pw\r", "a\nb\n": "a\nb\n", "pw\n\n": "pw\n\n", "\xff\n": "\xff\n",
	} {
		must.Equal(t, plain, string(withoutLineBreak([]byte(plain))), want)
	}
}

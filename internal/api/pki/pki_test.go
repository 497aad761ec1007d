package pki

import (
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"kmaster/test/must"
)

func TestOnlyAMasterOfThePinnedCAIsTrusted(t *testing.T) {
	ours, theirs := must.Get(NewAuthority()), must.Get(NewAuthority())
	leaf := func(ca *Authority, role Role) *x509.Certificate {
		return must.Get(ca.Issue(Identity{Role: role, Name: "master"}, must.Get(NewKey()).Public()))
	}
	pin := PinOf(ours.Certificate)
	if err := verifyMaster(pin, []*x509.Certificate{leaf(ours, Master), ours.Certificate}, time.Now()); err != nil {
		t.Error(err)
	}
	for name, chain := range map[string][]*x509.Certificate{
		"nothing":                  nil,
		"another cluster":          {leaf(theirs, Master), theirs.Certificate},
		"our CA beside their leaf": {leaf(theirs, Master), theirs.Certificate, ours.Certificate},
		"a minion":                 {leaf(ours, Minion), ours.Certificate},
		"a user":                   {leaf(ours, User), ours.Certificate},
		"the CA itself":            {ours.Certificate},
	} {
		if err := verifyMaster(pin, chain, time.Now()); !errors.Is(err, ErrUntrusted) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestARequestMustProveItsKey(t *testing.T) {
	request := must.Get(NewRequest(must.Get(NewKey())))
	must.Get(ParseRequest(request))
	request[len(request)-1]++
	if _, err := ParseRequest(request); err == nil {
		t.Error("a request with a wrong signature was accepted")
	}
}

func TestTokensSurvivePastingAndHideTheirSecret(t *testing.T) {
	token := NewToken(PinOf(must.Get(NewAuthority()).Certificate))
	if got := must.Get(ParseToken(" " + strings.ToUpper(token.Encode()) + "\r\n")); got != token {
		t.Errorf("got %s, want %s", got.Encode(), token.Encode())
	}
	_, err := ParseToken(token.Encode()[:80])
	if printed := fmt.Sprintf("%v %+v", err, token); err == nil || strings.Contains(printed, token.Secret) {
		t.Errorf("a token that was cut short gave %s", printed)
	}
}

func TestAWrongClockIsNamed(t *testing.T) {
	ca := must.Get(NewAuthority())
	chain := []*x509.Certificate{must.Get(ca.Issue(Identity{Role: Master, Name: "m"}, must.Get(NewKey()).Public())), ca.Certificate}
	for _, skew := range []time.Duration{-2 * clockSkew, DefaultLife + time.Hour} {
		err := verifyMaster(PinOf(ca.Certificate), chain, time.Now().Add(skew))
		if !errors.Is(err, ErrClock) || errors.Is(err, ErrUntrusted) {
			t.Errorf("with a clock that is off by %s: %v", skew, err)
		}
	}
}

func TestTheCAWarnsInItsLastYear(t *testing.T) {
	ca := must.Get(NewAuthority()).Certificate
	if early, late := CAWarning(ca, ca.NotAfter.Add(-2*year)), CAWarning(ca, ca.NotAfter.Add(-year/2)); early != "" || late == "" {
		t.Errorf("got %q, and later %q", early, late)
	}
}

package pki

import (
	"crypto/x509"
	"errors"
	"slices"
	"testing"
	"time"

	"kmaster/test/must"
)

func chainOf(cas *CAs) Chain {
	return must.Get(x509.ParseCertificates(slices.Concat(must.Get(cas.masterCertificate("m")).Certificate...)))
}

func TestEachHolderKnowsAMasterByItsOwnCA(t *testing.T) {
	old, next, foreign := must.Get(NewAuthority()), must.Get(NewAuthority()), must.Get(NewAuthority())
	during := chainOf(&CAs{Trusted: []*Authority{old, next}, Issuer: next})
	after := chainOf(&CAs{Trusted: []*Authority{next}, Issuer: next, Former: []*x509.Certificate{old.Certificate}})
	verify := func(ca *Authority, chain Chain) error { return verifyMaster(PinOf(ca.Certificate), chain, time.Now()) }

	must.Succeed(t, verify(old, during), verify(next, during), verify(next, after))
	must.Succeed(t, during[0].CheckSignatureFrom(old.Certificate)) // all that a program of protocol 1 looks at
	must.Equal(t, "a dropped CA is named as replaced", IsReplaced(verify(old, after)), true)
	for name, err := range map[string]error{
		"another cluster":                   verify(foreign, during),
		"a master that has only the old CA": verify(next, chainOf(old.Alone()())),
	} {
		if !errors.Is(err, ErrUntrusted) || IsReplaced(err) {
			t.Errorf("%s: %v", name, err)
		}
	}
	newer := func(ca *Authority) bool { return during.HasNewerCA(PinOf(ca.Certificate)) }
	must.EqualItems(t, "who is offered a newer CA", []bool{newer(old), newer(next), newer(foreign)}, []bool{true, false, false})
}

func TestASecondCertificateVouchesOnlyForItsEqual(t *testing.T) {
	old, next := must.Get(NewAuthority()), must.Get(NewAuthority())
	key, expiry, node := must.Get(NewKey()).Public(), next.Expiry(), Identity{Role: Minion, Name: "w1"}
	good := must.Get(next.IssueUntil(node, key, expiry))
	cas := next.Alone()()
	must.Equal(t, "the issuer of an equal", cas.IssuerOf(Chain{must.Get(old.IssueUntil(node, key, expiry)), good}), next)
	for name, first := range map[string]*x509.Certificate{
		"another key":   must.Get(old.IssueUntil(node, must.Get(NewKey()).Public(), expiry)),
		"another role":  must.Get(old.IssueUntil(Identity{Role: Master, Name: "w1"}, key, expiry)),
		"a longer life": must.Get(old.IssueUntil(node, key, expiry.Add(time.Hour))),
	} {
		must.Equal(t, "the issuer of "+name, cas.IssuerOf(Chain{first, good}), nil)
	}
}

package client_test

import (
	"crypto/ecdsa"
	"errors"
	"testing"
	"time"

	"kmaster/internal/api/client"
	"kmaster/internal/api/pki"
	"kmaster/server"
	"kmaster/test/mastertest"
	"kmaster/test/must"
)

// configOf has the built-in admin's credentials, and gives up soon.
func configOf(m *mastertest.Master) client.Config {
	admin := m.Admin()
	return client.Config{
		Master: []string{m.Address()}, Wait: time.Second,
		CA: pki.EncodeCertificate(m.Authority.Certificate.Raw), Cert: pki.EncodeCertificate(admin.Certificate[0]),
		Key: must.Get(pki.EncodeKey(admin.PrivateKey.(*ecdsa.PrivateKey))),
	}
}

func connect(t *testing.T, config client.Config) *client.Client {
	c := must.Get(client.New(config))
	t.Cleanup(func() { c.Close() })
	return c
}

func TestDamagedCredentialsAreNamed(t *testing.T) {
	t.Parallel()
	good, other := configOf(mastertest.New(t)), configOf(mastertest.New(t))
	for want, damage := range map[string]func(*client.Config){
		"no credentials":                func(c *client.Config) { c.Key = "" },
		"ca is not a certificate":       func(c *client.Config) { c.CA = "text" },
		"not a certificate and its key": func(c *client.Config) { c.Key = other.Key },
		"does not come from the CA":     func(c *client.Config) { c.CA = other.CA },
		"is not HOST:PORT":              func(c *client.Config) { c.Master = []string{"master"} },
	} {
		config := good
		damage(&config)
		_, err := client.New(config)
		must.FailWith(t, err, want)
	}
	good.Master, good.Wait = other.Master, time.Minute
	_, err := connect(t, good).WhoAmI(t.Context())
	if !errors.Is(err, pki.ErrUntrusted) || errors.Is(err, client.ErrNoMaster) {
		t.Errorf("another cluster's master should be refused at once: %v", err)
	}
}

func TestACallMovesToAMasterThatItHasLearnedOf(t *testing.T) {
	leader, _, _ := mastertest.StartThree(t)
	c := leader.Client()
	must.Get(c.WhoAmI(t.Context()))
	must.Succeed(t, leader.Close())
	must.Equal(t, "the user", must.Get(c.WhoAmI(t.Context())).Name, "admin")
}

func TestAJobThatNoMasterHeardIsNotLost(t *testing.T) {
	t.Parallel()
	m := mastertest.New(t)
	c := connect(t, configOf(m))
	must.Succeed(t, m.Close())
	_, err := c.Submit(t.Context(), client.Spec{Kind: client.Ping})
	if _, lost := errors.AsType[*client.LostError](err); lost || !errors.Is(err, client.ErrNoMaster) {
		t.Errorf("got %v", err)
	}
}

func TestAJobIsLostIfItsMasterGoesWhileItIsWatched(t *testing.T) {
	t.Parallel()
	m := mastertest.New(t)
	m.Enrol("offline")
	job := must.Get(m.Client().Submit(t.Context(), client.Spec{Kind: client.Ping, Wait: time.Minute}))
	_, err := connect(t, configOf(m)).Follow(t.Context(), job, client.Observer{Job: func(client.Job) error { return m.Close() }})
	if lost, ok := errors.AsType[*client.LostError](err); !ok || lost.Job != job.ID {
		t.Errorf("got %v", err)
	}
}

func TestAMasterWithoutAQuorumIsToldFromNone(t *testing.T) {
	t.Parallel()
	masters := mastertest.Grow(t, mastertest.Start(t, server.Config{}))
	config := configOf(masters[0])
	config.Wait = 9 * time.Second
	must.Succeed(t, masters[1].Close())
	if _, err := connect(t, config).WhoAmI(t.Context()); !errors.Is(err, client.ErrNoQuorum) {
		t.Errorf("got %v", err)
	}
}

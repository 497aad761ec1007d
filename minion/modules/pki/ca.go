package pki

import (
	"context"

	"kmaster/internal/api/pki"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

type authority struct {
	Name string `arg:"name" doc:"The absolute path of the CA's certificate."`
	CA   string `arg:"ca,required" doc:"The CA, as a policy in top.sls.yaml names it."`
	placement
}

func (a *authority) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	path, err := files.Absolute("name", a.Name)
	if err != nil {
		return state.Plan{}, err
	}
	w, err := a.writer(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	text, err := a.text(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	err = w.put("certificate", path, text, public)
	return w.plan("Write the certificate of the CA "+a.CA, path+" holds the CA "+a.CA), err
}

// text has the oldest first, so that the file stays as it is when the new certificate begins to sign.
func (a *authority) text(ctx context.Context, env *state.Env) (string, error) {
	trusted, err := env.Authority.Entitlements().TrustedCAs(a.CA)
	switch {
	case err != nil:
		return "", arguments.Invalid("ca", "%v", err)
	case len(trusted) > 0:
		return pki.EncodeCertificates(trusted), nil
	case env.DryRun:
		return placeholder("the new CA " + a.CA), nil
	}
	der, err := env.Authority.FetchCA(ctx, a.CA)
	return pki.EncodeCertificate(der), err
}

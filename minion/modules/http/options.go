package http

import (
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"time"

	"kmaster/minion/kit/source"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
)

// options is the argument opts, in which Salt takes its own settings.
type options struct {
	Timeout        time.Duration `arg:"http_request_timeout"`
	ConnectTimeout time.Duration `arg:"http_connect_timeout"`
}

// UnmarshalValue implements state.Unmarshaler.
func (o *options) UnmarshalValue(v value.Value) error {
	settings, isMapping := v.(*value.Dict)
	if !isMapping {
		return errors.New("want a mapping of http_request_timeout and http_connect_timeout")
	}
	rest, err := arguments.Decode(o, settings)
	if err == nil && rest.Len() > 0 {
		name := value.Str(rest.Keys()[0])
		return diag.Errorf(diag.UnsupportedArgument, "opts", "the setting %s in opts is not supported", name)
	}
	return err
}

func newClient(trust *tls.Config, o options) *http.Client {
	dialer := &net.Dialer{Timeout: o.ConnectTimeout}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: trust, DisableKeepAlives: true, DialContext: dialer.DialContext}
	return &http.Client{Transport: transport, CheckRedirect: source.Client().CheckRedirect}
}

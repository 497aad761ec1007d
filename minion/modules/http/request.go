package http

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/source"
)

// Request is the arguments that say what is sent, and to whom.
type Request struct {
	Name       string      `arg:"name" doc:"The http:// or https:// URL."`
	Method     string      `arg:"method" doc:"The request's method."`
	Params     *value.Dict `arg:"params" doc:"Parameters to add to the URL."`
	Data       value.Value `arg:"data" doc:"The body: a text, or a mapping to send as a form."`
	HeaderDict *value.Dict `arg:"header_dict" doc:"Headers, as a mapping."`
	HeaderList []string    `arg:"header_list" doc:"Headers, as a list of Name: value."`
	Agent      string      `arg:"agent" doc:"The User-Agent header."`
	Username   string      `arg:"username" doc:"The user for basic authentication."`
	Password   string      `arg:"password" doc:"That user's password."`
	CABundle   string      `arg:"ca_bundle" doc:"A PEM file on the node, of the authorities to trust."`
	Cert       []string    `arg:"cert" doc:"A PEM file on the node with the client's certificate and key, or a list of the two files."`
}

// Answer is a server's status code and text.
type Answer struct {
	Status int
	Body   string
}

// Prepare checks the arguments, and returns what sends the request.
func (r *Request) Prepare() (func(context.Context, *http.Client) (Answer, error), error) {
	address, err := url.Parse(strings.TrimSpace(r.Name))
	if err != nil || (address.Scheme != "http" && address.Scheme != "https") || address.Host == "" {
		return nil, arguments.Invalid("name", "want an http:// or https:// URL")
	}
	if r.Params.Len() > 0 {
		address.RawQuery = strings.TrimPrefix(address.RawQuery+"&"+form(r.Params), "&")
	}
	template, err := http.NewRequest(strings.ToUpper(r.Method), address.String(), nil)
	if err != nil {
		return nil, arguments.Invalid("method", "%q is not a method", r.Method)
	}
	body := ""
	if fields, isForm := r.Data.(*value.Dict); isForm {
		body = form(fields)
	} else if r.Data != nil {
		body = value.Str(r.Data)
	}
	if body != "" {
		template.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	return func(ctx context.Context, client *http.Client) (Answer, error) {
		sent := template.Clone(ctx)
		if body != "" {
			sent.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(body)), nil }
			sent.Body, sent.ContentLength = io.NopCloser(strings.NewReader(body)), int64(len(body))
		}
		return exchange(client, sent)
	}, r.addHeaders(template)
}

func form(fields *value.Dict) string {
	values := url.Values{}
	for name, v := range fields.All() {
		values.Add(value.Str(name), value.Str(v))
	}
	return values.Encode()
}

func (r *Request) addHeaders(to *http.Request) error {
	lines := append([]string{"User-Agent: " + cmp.Or(r.Agent, "kminion")}, r.HeaderList...)
	for name, v := range r.HeaderDict.All() {
		lines = append(lines, value.Str(name)+":"+value.Str(v))
	}
	for _, line := range lines {
		name, content, isHeader := strings.Cut(line, ":")
		if !isHeader {
			return arguments.Invalid("header_list", "write each header as Name: value")
		}
		to.Header.Set(strings.TrimSpace(name), strings.TrimSpace(content))
	}
	to.Host = cmp.Or(to.Header.Get("Host"), to.Host)
	if r.Username != "" {
		to.SetBasicAuth(r.Username, r.Password)
	}
	return edit.OneLine("header_dict", lines...)
}

// Trust returns the TLS settings that verify the server, and that name the client.
func (r *Request) Trust(view host.View) (*tls.Config, error) {
	trust := &tls.Config{RootCAs: source.SystemRoots()}
	if r.CABundle != "" {
		bundle, err := view.ReadFile(r.CABundle)
		if err != nil {
			return nil, &arguments.Error{Name: "ca_bundle", Err: err}
		}
		trust.RootCAs = x509.NewCertPool()
		if !trust.RootCAs.AppendCertsFromPEM([]byte(bundle)) {
			return nil, arguments.Invalid("ca_bundle", "%s holds no PEM certificate", r.CABundle)
		}
	}
	if len(r.Cert) == 0 {
		return trust, nil
	}
	pair, err := readKeyPair(view, r.Cert)
	if err != nil {
		return nil, &arguments.Error{Name: "cert", Err: err}
	}
	trust.Certificates = []tls.Certificate{pair}
	return trust, nil
}

func readKeyPair(view host.View, paths []string) (tls.Certificate, error) {
	if len(paths) > 2 {
		return tls.Certificate{}, errors.New("want one file, or the certificate's and the key's")
	}
	certificate, err := view.ReadFile(paths[0])
	key, keyErr := view.ReadFile(paths[len(paths)-1])
	if err := cmp.Or(err, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair([]byte(certificate), []byte(key))
}

func exchange(client *http.Client, sent *http.Request) (Answer, error) {
	response, err := client.Do(sent)
	if quoting, quotesURL := errors.AsType[*url.Error](err); quotesURL {
		err = quoting.Err
	}
	if err != nil {
		return Answer{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, host.MaxText))
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		err = fmt.Errorf("the answer is past the limit of %d MiB for text", host.MaxText>>20)
	}
	return Answer{response.StatusCode, string(body)}, err
}

package http

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/source"
)

const maxQueryResponse = 16 << 20

type queryFunc struct {
	URL        string        `arg:"url,required"`
	Method     string        `arg:"method"`
	Params     *value.Dict   `arg:"params"`
	Data       string        `arg:"data"`
	Header     *value.Dict   `arg:"header_dict"`
	Username   string        `arg:"username"`
	Password   string        `arg:"password"`
	Timeout    time.Duration `arg:"timeout"`
	Decode     bool          `arg:"decode"`
	DecodeType string        `arg:"decode_type"`
	Status     bool          `arg:"status"`
	Text       bool          `arg:"text"`
	Headers    bool          `arg:"headers"`
	RaiseError bool          `arg:"raise_error"`
	Verify     bool          `arg:"verify_ssl"`
	Agent      string        `arg:"agent"`
	Options    options       `arg:"opts"`
	CABundle   string        `arg:"ca_bundle"`
	Cert       []string      `arg:"cert"`
}

// Read gives, as Salt does, an answer with the key error for a failed request.
func (f *queryFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	if !f.Verify {
		return nil, errors.New("verify_ssl=False is not supported; add the server's CA to the node")
	}
	if err := env.Host.Flush(); err != nil { // the server may be this node
		return nil, err
	}
	client, err := f.client(env.Host.View())
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(f.Options.Timeout, f.Timeout))
	defer cancel()
	request, err := f.request(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot make a %s request for %s", f.Method, source.WithoutCredentials(f.URL))
	}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return value.NewDict("error", failure.Err.Error(), "status", 0), nil
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxQueryResponse+1))
	if err != nil {
		return nil, err
	} else if len(body) > maxQueryResponse {
		return nil, fmt.Errorf("the answer is past the response limit of %d MiB", maxQueryResponse>>20)
	}
	return f.answer(response, body)
}

func (f *queryFunc) client(view host.View) (*http.Client, error) {
	if f.CABundle == "" && len(f.Cert) == 0 && f.Options.ConnectTimeout == 0 {
		return source.Client(), nil
	}
	trust, err := (&Request{CABundle: f.CABundle, Cert: f.Cert}).Trust(view)
	return newClient(trust, f.Options), err
}

func (f *queryFunc) request(ctx context.Context) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, strings.ToUpper(f.Method), f.URL, strings.NewReader(f.Data))
	if err != nil {
		return nil, err
	}
	for key, v := range f.Params.All() {
		pair := url.QueryEscape(value.Str(key)) + "=" + url.QueryEscape(value.Str(v))
		request.URL.RawQuery = strings.TrimPrefix(request.URL.RawQuery+"&"+pair, "&")
	}
	if request.Method == http.MethodPost {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	if f.Agent != "" {
		request.Header.Set("User-Agent", f.Agent)
	}
	for key, v := range f.Header.All() {
		request.Header.Set(value.Str(key), value.Str(v))
	}
	request.Host = request.Header.Get("Host")
	if f.Username != "" {
		request.SetBasicAuth(f.Username, f.Password)
	}
	return request, nil
}

func (f *queryFunc) answer(response *http.Response, body []byte) (*value.Dict, error) {
	answer := value.NewDict("body", string(body))
	if response.StatusCode >= http.StatusMultipleChoices && f.RaiseError {
		return value.NewDict("status", response.StatusCode, "error", fmt.Sprintf("HTTP %d: %s", response.StatusCode, http.StatusText(response.StatusCode)), "body", string(body)), nil
	}
	if f.Status {
		answer.Set("status", response.StatusCode)
	}
	if f.Headers {
		headers := value.NewDict()
		for _, key := range slices.Sorted(maps.Keys(response.Header)) {
			headers.Set(key, strings.Join(response.Header[key], ","))
		}
		answer.Set("headers", headers)
	}
	kind := f.DecodeType
	if kind == "auto" {
		kind = response.Header.Get("Content-Type")
	}
	var decoded value.Value
	var err error
	switch {
	case !f.Decode:
	case strings.Contains(kind, "json"):
		decoded, err = codec.ParseJSON(source.WithoutCredentials(f.URL), body)
		answer.Set("dict", decoded)
	case strings.Contains(kind, "yaml"):
		decoded, err = codec.LoadYAML(source.WithoutCredentials(f.URL), body)
		answer.Set("dict", decoded)
	case strings.Contains(kind, "xml"):
		err = errors.New("decoding XML is not supported")
	default:
		f.Text = true
	}
	if f.Text {
		answer.Set("text", string(body))
	}
	return answer, err
}

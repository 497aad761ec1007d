package calls

import (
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

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/value"
	"kmaster/minion/kit/source"
)

const maxResponse = 16 << 20

type httpArguments struct {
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
}

// httpQuery is http.query. As in Salt, a failed request is an answer with the key error.
func (n *Node) httpQuery(ctx context.Context, args jinja.Args) (value.Value, error) {
	given := httpArguments{Method: http.MethodGet, Timeout: time.Minute, DecodeType: "auto", RaiseError: true, Verify: true}
	if err := arguments.Bind(&given, args.Positional, args.Keywords); err != nil {
		return nil, err
	}
	if !given.Verify {
		return nil, errors.New("verify_ssl=False is not supported; add the server's CA to the node")
	}
	if err := n.host.Flush(); err != nil { // the server may be this node
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, given.Timeout)
	defer cancel()
	request, err := given.request(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot make a %s request for %s", given.Method, source.Redact(given.URL))
	}
	response, err := source.Client().Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return value.NewDict("error", failure.Err.Error(), "status", 0), nil
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponse+1))
	if err != nil {
		return nil, err
	} else if len(body) > maxResponse {
		return nil, fmt.Errorf("the answer is past the response limit of %d MiB", maxResponse>>20)
	}
	return given.answer(response, body)
}

func (a httpArguments) request(ctx context.Context) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, strings.ToUpper(a.Method), a.URL, strings.NewReader(a.Data))
	if err != nil {
		return nil, err
	}
	for key, v := range a.Params.All() {
		pair := url.QueryEscape(value.Str(key)) + "=" + url.QueryEscape(value.Str(v))
		request.URL.RawQuery = strings.TrimPrefix(request.URL.RawQuery+"&"+pair, "&")
	}
	if request.Method == http.MethodPost {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	if a.Agent != "" {
		request.Header.Set("User-Agent", a.Agent)
	}
	for key, v := range a.Header.All() {
		request.Header.Set(value.Str(key), value.Str(v))
	}
	request.Host = request.Header.Get("Host")
	if a.Username != "" {
		request.SetBasicAuth(a.Username, a.Password)
	}
	return request, nil
}

func (a httpArguments) answer(response *http.Response, body []byte) (*value.Dict, error) {
	answer := value.NewDict("body", string(body))
	if response.StatusCode >= http.StatusMultipleChoices && a.RaiseError {
		return value.NewDict("status", response.StatusCode, "error", fmt.Sprintf("HTTP %d: %s", response.StatusCode, http.StatusText(response.StatusCode)), "body", string(body)), nil
	}
	if a.Status {
		answer.Set("status", response.StatusCode)
	}
	if a.Headers {
		headers := value.NewDict()
		for _, key := range slices.Sorted(maps.Keys(response.Header)) {
			headers.Set(key, strings.Join(response.Header[key], ","))
		}
		answer.Set("headers", headers)
	}
	kind := a.DecodeType
	if kind == "auto" {
		kind = response.Header.Get("Content-Type")
	}
	var decoded value.Value
	var err error
	switch {
	case !a.Decode:
	case strings.Contains(kind, "json"):
		decoded, err = codec.ParseJSON(source.Redact(a.URL), body)
		answer.Set("dict", decoded)
	case strings.Contains(kind, "yaml"):
		decoded, err = codec.LoadYAML(source.Redact(a.URL), body)
		answer.Set("dict", decoded)
	case strings.Contains(kind, "xml"):
		err = errors.New("decoding XML is not supported")
	default:
		a.Text = true
	}
	if a.Text {
		answer.Set("text", string(body))
	}
	return answer, err
}

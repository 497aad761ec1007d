package http

import (
	"strings"
	"time"

	"kmaster/internal/salt/funcs"
)

// Functions lists the http execution functions.
func Functions() []funcs.Definition {
	return []funcs.Definition{{
		Name: "http.query", Summary: "Makes an HTTP request, and describes the response.", Effect: funcs.ReadsHost, LikeState: true,
		New:   funcs.Defaults(queryFunc{Method: "GET", Timeout: time.Minute, DecodeType: "auto", RaiseError: true, Verify: true}),
		Order: "url method params data header_dict username password timeout decode decode_type status text headers raise_error verify_ssl * agent opts ca_bundle cert",
		Unsupported: strings.Fields(`data_file header_list header_file auth cookies cookie_jar cookie_format=lwp persist_session=False
			session_cookie_jar data_render=False data_renderer header_render=False header_renderer template_dict test=False test_url
			node=minion text_out headers_out decode_out stream=False streaming_callback header_callback handle=False
			formdata=False formdata_fieldname formdata_filename decode_body=True`),
		NoEffect: map[string]string{
			"backend":     "It chooses among Python's libraries.",
			"hide_fields": "Requests are not logged.",
			"port":        "As in Salt, the request goes to the port of the URL.",
		},
	}}
}

package http_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"kmaster/test/statetest"
)

func TestAnErrorPageAfterARedirect(t *testing.T) {
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusServiceUnavailable)
		fmt.Fprintf(w, "from <%s>", r.Referer())
	}))
	defer page.Close()
	front := httptest.NewServer(http.RedirectHandler(page.URL, http.StatusFound))
	defer front.Close()
	for arguments, want := range map[string]string{"": "failed x", "raise_error: False": "ok x"} {
		statetest.New(t, "x: {http.query: [name: '"+front.URL+"/?token=1', match: from <>, "+arguments+"]}").Apply(want)
	}
}

package lint

import (
	"cmp"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/ui/cli"
)

// The parts of SARIF 2.1.0 that a report needs.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name  string      `json:"name"`
				Rules []sarifRule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		Results []sarifResult `json:"results"`
	}
	sarifRule struct {
		ID       string     `json:"id"`
		Summary  sarifText  `json:"shortDescription"`
		Help     sarifText  `json:"help"`
		Defaults sarifLevel `json:"defaultConfiguration"`
	}
	sarifLevel struct {
		Level Severity `json:"level"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifResult struct {
		Rule      string          `json:"ruleId"`
		RuleIndex int             `json:"ruleIndex"`
		Level     Severity        `json:"level"`
		Message   sarifText       `json:"message"`
		Locations []sarifLocation `json:"locations,omitempty"`
		Related   []sarifLocation `json:"relatedLocations,omitempty"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				Line int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
	}
)

// sarifEscapes keeps a message from forming a link.
var sarifEscapes = strings.NewReplacer("](", `\](`)

// WriteSARIF writes the report as SARIF 2.1.0.
func (r Report) WriteSARIF(w io.Writer) error {
	run := sarifRun{Results: []sarifResult{}}
	driver := &run.Tool.Driver
	driver.Name = "kmaster lint"
	for _, known := range rules {
		driver.Rules = append(driver.Rules, sarifRule{known.name, sarifText{known.summary}, sarifText{known.fix}, sarifLevel{known.severity}})
	}
	for _, f := range r.Findings {
		f.File = cmp.Or(f.File, r.mainFile) // GitHub rejects a whole upload for one result with no location
		run.Results = append(run.Results, sarifResult{
			Rule: f.Rule, RuleIndex: slices.IndexFunc(rules, func(known rule) bool { return known.name == f.Rule }), Level: f.Severity,
			Message: sarifText{sarifEscapes.Replace(r.details(f))}, Locations: sarifLocations(f.Pos), Related: sarifLocations(f.Related...),
		})
	}
	return cli.WriteJSON(w, sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}

func sarifLocations(places ...diag.Pos) []sarifLocation {
	var locations []sarifLocation
	for _, pos := range places {
		if pos.File == "" {
			continue
		}
		uri := url.URL{Path: repositoryPath(pos.File)}
		if path.IsAbs(uri.Path) {
			uri.Scheme = "file"
		}
		var location sarifLocation
		location.Physical.Artifact.URI, location.Physical.Region.Line = uri.String(), max(pos.Line, 1)
		locations = append(locations, location)
	}
	return locations
}

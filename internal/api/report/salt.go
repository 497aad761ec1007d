package report

import "strings"

// SaltState is a state's result as Salt returns it.
type SaltState struct {
	ID       string  `json:"__id__"`
	RunNum   int     `json:"__run_num__"`
	SLS      string  `json:"__sls__"`
	Name     string  `json:"name"`
	Result   *bool   `json:"result"` // null for what has not been done
	Comment  string  `json:"comment"`
	Changes  Changes `json:"changes"`
	Start    string  `json:"start_time,omitempty"`
	Duration float64 `json:"duration"`
}

// Salt returns the state's key and value in Salt's dictionary of results, given its place in the run.
func (s State) Salt(runNum int, dryRun bool) (key string, result SaltState) {
	result = SaltState{ID: s.ID, RunNum: runNum, SLS: s.SLS, Name: s.Name, Comment: s.Comment, Changes: s.Changes, Duration: s.DurationMS}
	if s.Changes == nil {
		result.Changes = Changes{}
	}
	if !s.Started.IsZero() {
		result.Start = s.Started.UTC().Format("15:04:05.000000")
	}
	if undone := s.Status == Unknown || s.Status == Skipped || s.Status == Changed && dryRun; !undone {
		result.Result = new(s.Status == OK || s.Status == Changed)
	}
	module, function, _ := strings.Cut(s.Function, ".")
	return strings.Join([]string{module, s.ID, s.Name, function}, "_|-"), result
}

package cluster

import (
	"errors"
	"strings"
	"testing"
)

func TestNoCallWaitsForEntriesThatCannotCome(t *testing.T) {
	for cause, cutOff := range map[string]func(*Store){
		"it is stopping":             (*Store).Withdraw,
		"lost touch with the leader": func(s *Store) { s.begin(newLeaderTerm(s.life, "", s.Term())) },
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			s := open(t, t.TempDir())
			defer s.Close()
			cutOff(s)
			if err := s.catchUp(s.Index() + 10); !errors.Is(err, ErrNotCommitted) || !strings.Contains(err.Error(), cause) {
				t.Errorf("got %v", err)
			}
		})
	}
}

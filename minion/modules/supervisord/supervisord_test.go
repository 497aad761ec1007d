package supervisord_test

import (
	"strings"
	"testing"

	"kmaster/test/statetest"
)

// fakeControl keeps the state of each process in a file of $DIR/run, and has what can be added in $DIR/new.
const fakeControl = `
verb=$1; shift; cd $DIR/run
case $verb in
  status) for name in *; do echo "$name   $(cat $name)   some reason"; done; exit 3 ;;
  reread) for name in $(ls ../new); do echo "$name: available"; done ;;
  add) mv ../new/$1 . ;;
  start) for name; do [ $name = crashes ] || echo RUNNING >$name; echo $name >>../started; done ;;
  stop) for name; do echo STOPPED >$name; done ;;
esac`

func node(t *testing.T, sls string) *statetest.Node {
	n := statetest.New(t, sls)
	n.Program("supervisorctl", fakeControl)
	n.Seed(map[string]string{
		"run/web": "0644 RUNNING", "run/pool:a": "0644 RUNNING", "run/pool:b": "0644 EXITED", "run/crashes": "0644 FATAL", "new/added": "0644 STOPPED",
	})
	return n
}

func TestRunning(t *testing.T) {
	n := node(t, `
conf: {file.managed: [name: $DIR/settings, contents: x]}
web: {supervisord.running: [watch: [conf]]}
'pool:*': supervisord.running
added: supervisord.running`)
	n.Converges()
	if got := n.Files()["started"]; !strings.HasSuffix(got, " web\npool:b\nadded\n") {
		t.Errorf("started %q", got)
	}
}

func TestDeadStopsAllOfAGroup(t *testing.T) {
	n := node(t, "'pool:': supervisord.dead\npool:a: supervisord.dead\nnone: supervisord.dead")
	n.Converges()
	n.Answers(map[string]string{"supervisord.status('pool:a')": "{'pool:a': {'state': 'STOPPED', 'reason': 'some reason'}}", "supervisord.status_bool('web', 'RUNNING')": "True"})
}

func TestFailures(t *testing.T) {
	node(t, "none: supervisord.running").Refuses("no program or group none")
	node(t, "crashes: supervisord.running").Apply("failed crashes")
	n := node(t, "web: supervisord.dead")
	n.Program("supervisorctl", "echo unix:///run/supervisor.sock no such file; exit 4")
	n.DryRun("unknown web")
	n.Apply("failed web")
}

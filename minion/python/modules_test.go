//go:build python

package python_test

import (
	"cmp"
	"encoding/base64"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/value"
	"kmaster/minion/call"
	"kmaster/minion/python"
	"kmaster/test/must"
	"kmaster/test/statetest"
	"kmaster/test/treetest"
)

// newNode takes the names and texts of further files in turn. TEST_PYTHON chooses an interpreter that has no Salt.
func newNode(t *testing.T, main string, files ...string) *statetest.Node {
	node := statetest.New(t, main)
	node.Job.Python = cmp.Or(os.Getenv("TEST_PYTHON"), python.DefaultInterpreter)
	for i := 0; i < len(files); i += 2 {
		node.Put(files[i], files[i+1])
	}
	return node
}

// rendered returns what a template gives, in a tree with further files.
func rendered(t *testing.T, template string, files ...string) string {
	t.Helper()
	node := newNode(t, "$DIR/out: {file.managed: [source: salt://template, template: jinja]}", append(files, "template", template)...)
	node.Job.Pillar.Set("app", value.NewDict("port", 80))
	node.Apply("changed " + node.Dir + "/out")
	return strings.TrimPrefix(node.Files()["out"], "0644 ")
}

func says(t *testing.T, result report.Node, wanted ...string) {
	t.Helper()
	for _, text := range wanted {
		if said := statetest.Describe(result); !strings.Contains(said, text) {
			t.Errorf("want %q in:\n%s", text, said)
		}
	}
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf(" got %s\nwant %s", got, want)
	}
}

func TestModulesFollowTheLoadersConventions(t *testing.T) {
	expect(t, rendered(t, `{{ salt['site.list']() }} {{ salt.site.count() }}{{ salt.site.count() }} {{ salt['test.echo']('a') }} {{ salt['test.true']() }}
{{ 'site._hidden' in salt, 'site.join' in salt, 'off.f' in salt, 'other.list' in salt }} {{ salt['pack.f']() }} {{ salt['site.pid']() == salt['pack.pid']() }}`,
		"_modules/other.py", "\ufeff"+strings.ReplaceAll(`
import logging, os, sys
from os.path import join
import neighbour
__virtualname__ = 'site'
__func_alias__ = {'list_': 'list'}
def __virtual__(): return True
def __init__(opts): __context__['n'] = 0
def _hidden(): pass
def pid(): return os.getpid()
def count():
    __context__['n'] += 1
    return __context__['n']
def list_():
    print('noise ü' * 20000); os.system('echo more; cat'); logging.getLogger(__name__).trace('x')
    return [__grains__['id'], __pillar__['app']['port'], __pillar__.get('none', 1), __opts__['test'], __utils__['tools.twice'](2), neighbour.N,
            __salt__['pillar.get']('app:port'), __salt__['cmd.run']('echo hi'), __salt__['pack.f'](), 'no.such' in __salt__]
`, "\n", "\r\n"),
		"_modules/neighbour.py", "N = 7",
		"_modules/pack/__init__.py", "import os\nfrom . import part\ndef f(): return part.N\ndef pid(): return os.getpid()",
		"_modules/pack/part.py", "N = 8",
		"_modules/off.py", "def __virtual__(): return False, 'not here'\ndef f(): pass",
		"_modules/mine_too.py", "def __virtual__(): return 'test'\ndef echo(text): return text.upper()",
		"_utils/tools.py", "def twice(n): return 2 * n",
	), "['node1', 80, 1, False, 4, 7, 80, 'hi', 8, False] 12 A True\n(False, False, False, False) 8 True")
}

func TestValuesSurviveThePassageBothWays(t *testing.T) {
	random, values := rand.New(rand.NewPCG(3, 4)), value.NewList()
	for range 200 {
		values.Items = append(values.Items, python.RandomValue(random, 3))
	}
	node := newNode(t, `{% set sent = pillar['values'] %}x: {test.configurable_test_state: [changes: false, result: {{ salt['a.same'](sent) | string == sent | string }}]}`,
		"_modules/a.py", "def same(v): return __salt__['test.arg'](v)['args'][0]")
	node.Job.Pillar.Set("values", values)
	node.Apply("ok x")

	expect(t, rendered(t, `{% set d = {'l': [2, 1]} %}{% set l = d.l %}{% do salt['a.change'](d) %}{{ d }} {{ l }} {{ salt['a.kinds']() }}`, "_modules/a.py", `
import ipaddress, pathlib
def change(d): d['l'].sort(); d['n'] = 1
def kinds(): return [{'b', 'a'}, range(2), {1: 2}.items(), b'x', ipaddress.ip_address('::1'), pathlib.Path('/a'), (n for n in [1])]`),
		"{'l': [1, 2], 'n': 1} [1, 2] [['a', 'b'], [0, 1], [(1, 2)], 'x', '::1', '/a', [1]]")
}

func TestThreadsMayCallBack(t *testing.T) {
	expect(t, rendered(t, "{{ salt['a.f']() }}", "_modules/a.py", `
from concurrent.futures import ThreadPoolExecutor
def f():
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(__salt__['test.echo'], map(str, range(200)))) == list(map(str, range(200)))`), "True")
}

func TestFaultsNameTheTreesFileAndLine(t *testing.T) {
	for source, want := range map[string]string{
		"def f():\n  g()\ndef g():\n  1/0":            "states/_modules/a.py:4: ZeroDivisionError: division by zero\n  called from states/_modules/a.py:2",
		"\ndef f(:":                                   "a.f is not available: states/_modules/a.py:2: SyntaxError",
		"import absent\ndef f(): pass":                "states/_modules/a.py:1: ModuleNotFoundError: No module named 'absent'",
		"import salt.client\ndef f(): pass":           "install Salt for the minion's Python",
		"def __virtual__(): return False, 'no zfs'":   "states/_modules/a.py: __virtual__ returned False: no zfs",
		"def g(): pass":                               "states/_modules/a.py does not define it",
		"def f(): return object()":                    "a value of type object cannot be handed to kminion",
		"def f(): raise SystemExit(2)":                "a.py:1: SystemExit: 2",
		"import ctypes\ndef f(): ctypes.string_at(0)": "states/_modules/a.py:2: ",
		"def f(): __salt__['file.mkdir']('$DIR/d')":   "file.mkdir changes the node, which only a state, module.run or a call may do",
		"def f(): __salt__['file.read']('$DIR/no')":   "a.py:1: CommandExecutionError",
	} {
		node := newNode(t, "\n{{ salt['a.f']() }}", "_modules/a.py", source)
		says(t, node.Apply(), want, "states/main.sls:2")
		node.ExpectFiles(nil)
	}
}

func TestACallThatHangsEndsAtTheTimeLimit(t *testing.T) {
	node := newNode(t, "{{ salt['a.f']() }}", "_modules/a.py", "def f():\n  while True: pass")
	node.Job.Timeout = 3 * time.Second
	says(t, node.Apply(), "states/_modules/a.py:2: timed out after 3s")
}

func TestFilesMayBePython(t *testing.T) {
	node := newNode(t, `#!py
def run():
    return {
        'include': ['other'],
        '$DIR/z': {'file.managed': [{'contents': ' '.join([__sls__, grains['id'], salt.test.echo('e'), __env__])}]},
        '$DIR/a': {'file.managed': [{'source': 'salt://t.py'}, {'template': 'py'}, {'context': {'n': 2}}]},
    }`, "other.sls", "#!jinja|py\ndef run(): return {'n{{ 1 + 1 }}': {'test.nop': []}}", "t.py", "def run(): return str(n * context['n']) + __grains__['id']")
	node.DryRun("ok n2", "changed "+node.Dir+"/z", "changed "+node.Dir+"/a")
	node.Converges()
	node.ExpectFiles(map[string]string{"z": "0644 main node1 e base\n", "a": "0644 4node1"})

	newNode(t, "#!py\n\ndef run(): return {}['k']").Refuses("states/main.sls:3: KeyError: 'k'")
	newNode(t, "#!py\n").Refuses("states/main.sls: a Python file must define run()")
}

func TestTheStandInHasSaltsCommonImports(t *testing.T) {
	expect(t, rendered(t, "{{ salt['a.f']() }}", "data.yaml", "b: [1]\na: yes", "_modules/a.py", `
import salt.utils, salt.serializers.yaml
from salt.exceptions import CommandExecutionError, SaltException
from salt.ext import six
from salt.ext.six.moves.urllib.parse import urlparse
from salt.utils.decorators import memoize
from salt.utils.decorators.path import which
from salt._compat import ipaddress
@which('sh')
@memoize
def f():
    with salt.utils.files.fopen(__salt__['cp.cache_file']('salt://data.yaml')) as file:
        data = salt.utils.yaml.safe_load(file)
    try:
        __salt__['file.read']('/no/such')
    except CommandExecutionError as error:
        caught = isinstance(error, SaltException)
    return [data, caught, __salt__['cp.cache_file']('salt://none'), salt.utils.yaml.safe_dump(data, default_flow_style=False), urlparse('a://b').netloc,
            salt.utils.dictupdate.merge(data, {'b': [2]}, merge_lists=True), __utils__['data.traverse_dict_and_list'](data, 'b:0'),
            salt.utils.network.mac2eui64('00:11:22:33:44:55', 'fe80::/64'), salt.utils.versions.LooseVersion('1.10') > '1.9', six.PY3]`),
		`[{'b': [1], 'a': True}, True, False, 'a: true\nb:\n- 1\n', 'b', {'b': [1, 2], 'a': True}, 1, 'fe80::211:22ff:fe33:4455/64', True, True]`)
}

func TestSecretsThatPythonReadsAreMasked(t *testing.T) {
	const secret = "hunter2-hunter3"
	node := newNode(t, `
$DIR/plain: {file.managed: [source: salt://plain, template: jinja]}
$DIR/first: {file.managed: [source: salt://derived, template: jinja]}
$DIR/kept: {file.managed: [source: salt://kept, template: jinja]}
raises: a.raises
tells: a.tells`,
		"plain", "{{ salt['a.plain']() }}", "derived", "{{ salt['a.derived']() }}", "kept", "{{ salt['a.kept']() }}",
		"_modules/a.py", `
def plain(): return 'shown in ' + __pillar__['dir']
def derived():
    __context__['k'] = __pillar__['db']['password'].replace('t', 'T T')
    return __context__['k']
def kept(): return __context__['k']`,
		"_states/a.py", `
import base64
def raises(name): raise ValueError(__salt__['pillar.get']('db:password')[::-1])
def tells(name):
    p = __pillar__['db']['password']
    return dict(name=name, result=True, comment=p, changes={'new': base64.b64encode(p.encode()).decode()})`)
	node.Job.Pillar.Set("db", value.NewDict("password", value.NewSecret(secret)))
	node.Seed(map[string]string{"plain": "0644 old\n", "first": "0644 old\n", "kept": "0644 old\n"})
	result := node.Apply()
	says(t, result, "+shown in", "ValueError")
	for _, form := range []string{"hunter", "hunT", "retnuh", base64.StdEncoding.EncodeToString([]byte(secret))} {
		if said := statetest.Describe(result); strings.Contains(said, form) {
			t.Errorf("%s is in:\n%s", form, said)
		}
	}
	expect(t, node.Files()["kept"], "0644 hunT Ter2-hunT Ter3")
}

func TestCalls(t *testing.T) {
	node := newNode(t, "")
	node.Job.Pillar.Set("key", value.NewSecret("hunter2"))
	node.Job.States = treetest.FromFS(fstest.MapFS{"_modules/a.py": {Data: []byte(node.Expand(`
def add(a, b=1): return {'sum': a + b}
def make(): return __salt__['file.mkdir']('$DIR/d')
def leak(): return __pillar__['key'].upper()`))}, "_modules/test.py": {Data: []byte("def echo(text): return 'own'")}}, "states")
	run := func(function string, args ...value.Value) report.Node {
		return must.Get(call.NewOrPython(function, args, nil)).Run(t.Context(), node.Job)
	}
	expect(t, string(run("a.add", 2).Return), `{"sum":3}`)
	expect(t, string(run("test.echo", "x").Return), `"own"`)
	expect(t, string(run("a.leak").Return), `"**********"`)
	says(t, run("a.none"), "states/_modules/a.py does not define it")
	says(t, run("zfs.list"), "the function zfs.list is not supported")
	expect(t, string(run("a.make").Status), "changed")
	node.ExpectFiles(map[string]string{"d": "0755/"})
}

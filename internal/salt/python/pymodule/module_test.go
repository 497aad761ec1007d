package pymodule

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

const sample = `"""A docstring.
def hidden(): pass
"""
import os, yaml.loader as loader
from salt.exceptions import (CommandExecutionError,
    SaltInvocationError)
from . import sibling
try:
    import optional
except ImportError:
    def fallback(a): pass

log = logging.getLogger(__name__)
LIMIT = int("3")
__virtualname__ = 'node'
__func_alias__ = {"list_": "list"}

def __virtual__():
    if not os.name:
        return (False, "no")
    return __virtualname__

def list_(kind, sep=",(", *, strict: bool = True):  # def comment():
    def inner(): pass
    return __salt__['pillar.get'](rb'\'', __salt__[f"{kind}.x"], __states__["file.managed"])

class Thing:
    def method(self): pass

@cached
def wrapped(a): pass
def rest(a, *args, **kwargs): pass
def _private(): pass
other = rest
`

func TestParse(t *testing.T) {
	for _, source := range []string{sample, strings.ReplaceAll(sample, "\n", "\r\n")} {
		m := Parse("file", "", source)
		got := fmt.Sprint(Folder{m}.FunctionNames(), m.Open, m.Calls, m.States, m.Functions["list"].Line, m.Functions["wrapped"].Signature)
		want := "[node.fallback node.list node.other node.rest node.wrapped] false " +
			"[{pillar.get 25}] [{file.managed 25}] 23 <nil>"
		if got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestNames(t *testing.T) {
	for source, want := range map[string]string{
		"__virtualname__ = 'a'":                                                 "[file]",
		"__virtualname__ = 'a'\ndef __virtual__(): return True":                 "[a]",
		"def __virtual__():\n\tif x:\n\t\treturn 'a'\n\treturn False, 'why'":    "[a]",
		"def __virtual__():\n  if x:\n    return 'a'\n  return True":            "[a file]",
		"def __virtual__():\n  return True\ndef f():\n  return 'a'":             "[file]",
		"__virtual_aliases__ = ('b',)\ndef __virtual__():\n  return HAS_THINGS": "[b file]",
	} {
		if got := fmt.Sprint(Parse("file", "", source).Names); got != want {
			t.Errorf("%q has the names %s, want %s", source, got, want)
		}
	}
}

func TestAModuleThatCannotBeFollowedMayHaveAnyFunction(t *testing.T) {
	for _, source := range []string{"x = 'open", "x = (", "for n in names:\n  globals()[n] = make(n)", "globals().update(more)", "__func_alias__ = dict(a='b')"} {
		if folder := (Folder{Parse("m", "", source)}); !folder.Has("m.any") || folder.Has("m._private") || folder.Has("n.any") {
			t.Errorf("%q is not open", source)
		}
	}
}

func TestCheck(t *testing.T) {
	functions := Parse("file", "", sample).Functions
	for _, c := range []struct {
		function       string
		positional     int
		keywords, want string
	}{
		{"list", 1, "strict", "<nil>"}, {"list", 0, "kind sep", "<nil>"}, {"rest", 9, "any", "<nil>"},
		{"list", 3, "", "at most 2"}, {"list", 0, "sep", "needs the argument kind"}, {"list", 1, "kind", "kind twice"}, {"list", 1, "x", "no argument x"},
	} {
		if got := fmt.Sprint(functions[c.function].Signature.Check(c.positional, strings.Fields(c.keywords))); !strings.Contains(got, c.want) {
			t.Errorf("%v: got %s", c, got)
		}
	}
}

func TestAnyTextGivesAModuleWithAName(t *testing.T) {
	random, words := rand.New(rand.NewPCG(1, 2)), strings.SplitAfter(sample, " ")
	words = append(words, "async\n", "def\n", "from\n", "import\n", "__func_alias__ =\n", "\\", "\n", "\xff")
	for range 3000 {
		var source strings.Builder
		for range random.IntN(12) {
			word := words[random.IntN(len(words))]
			source.WriteString(word[random.IntN(2)*random.IntN(len(word)+1):])
		}
		if len(Parse("m", "", source.String()).Names) == 0 {
			t.Fatalf("%q has no name", source.String())
		}
	}
}

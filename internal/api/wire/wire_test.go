package wire

import (
	"bytes"
	"compress/flate"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/value"
	pb "kmaster/proto/kmaster/v1"
)

func randomValue(r *rand.Rand, depth int) value.Value {
	scalars := []value.Value{nil, true, false, 0, math.MinInt64, 1.0, math.Inf(1), "", "1", "\xff\n", value.Markup("<b>"), value.NewSecret("s")}
	if depth == 0 {
		return scalars[r.IntN(len(scalars))]
	}
	items := make([]value.Value, r.IntN(4))
	dict := &value.Dict{Ordered: r.IntN(2) == 0}
	for i := range items {
		items[i] = randomValue(r, r.IntN(depth))
		dict.Set([]value.Value{randomValue(r, 0), value.Tuple{randomValue(r, 0)}}[r.IntN(2)], items[i])
	}
	return []value.Value{value.NewList(items...), value.Tuple(items), dict}[r.IntN(3)]
}

// exact prints all that must survive: types, order and the text of secrets.
func exact(v value.Value) string {
	text := fmt.Sprintf("%T", v)
	items, sequence := value.AsSequence(v)
	if dict, ok := v.(*value.Dict); ok {
		text, items = fmt.Sprint(text, dict.Ordered), append(dict.Keys(), dict.Values()...)
	} else if !sequence {
		return fmt.Sprintf("%s(%v %q)", text, v, value.SecretTexts(v))
	}
	for _, item := range items {
		text += "<" + exact(item) + ">"
	}
	return text
}

func TestValuesArriveExactly(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		sent := value.NewDict("v", randomValue(r, 4))
		encoded, err := EncodeValue(sent)
		if err != nil {
			t.Fatal(err)
		}
		var arrived pb.Value
		data, err := proto.Marshal(encoded)
		if err != nil || proto.Unmarshal(data, &arrived) != nil {
			t.Fatal("cannot carry", exact(sent), err)
		}
		if got, err := DecodeDict(&arrived); err != nil || exact(got) != exact(sent) {
			t.Fatalf("sent %s\n got %s, %v", exact(sent), exact(got), err)
		}
	}
}

func TestBadGrainsAreRefusedByCause(t *testing.T) {
	cyclic := value.NewList()
	cyclic.Items = append(cyclic.Items, cyclic)
	for _, test := range []struct {
		grain value.Value
		want  string
	}{
		{"a\rb", "line break"},
		{value.NewList(value.NewDict("key\u2028", 1)), "line break"},
		{value.Tuple{value.NewSecret("a\nb")}, "line break"},
		{strings.Repeat("x", maxGrains), "grains limit"},
		{cyclic, "nesting limit"},
	} {
		if _, err := EncodeGrains(value.NewDict("g", test.grain)); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want an error with %q", err, test.want)
		}
	}
	list := &pb.Value{Kind: &pb.Value_List{}}
	for _, items := range [][]*pb.Value{{list, list}, {{}}} {
		if _, err := DecodeDict(&pb.Value{Kind: &pb.Value_Dict{Dict: &pb.Items{Items: items}}}); err == nil {
			t.Errorf("the mapping %v was accepted", items)
		}
	}
}

func TestResultsArriveWholeAndUnchangedStatesCostLittle(t *testing.T) {
	node := report.Node{Status: report.NodeFailed, Errors: diag.List{diag.At(diag.Pos{File: "a.sls", Line: 3}, "bad")}, Warnings: diag.List{}}
	for i := range 1000 {
		node.States = append(node.States, report.State{
			ID: fmt.Sprint("file-", i), SLS: "files", Function: "file.managed", Name: fmt.Sprint("/etc/app/file-", i),
			Status: report.OK, Comment: "The file is as it should be", Changes: report.Changes{}, DurationMS: float64(i%90) / 1000,
			Started: time.UnixMicro(1_700_000_000_000_000 + int64(i)*70).UTC(),
		})
	}
	node.States[0].Status, node.States[0].Changes = report.Failed, report.Changes{"retcode": 2.0, "names": []any{"a", nil}}
	node.States[5].Started = time.Time{}
	result := EncodeResult(node)
	if !reflect.DeepEqual(DecodeResult(result), node) || result.Counts.Total != 1000 || result.Counts.Failed != 1 {
		t.Errorf("the result changed on the way; its counts are %v", result.Counts)
	}
	if len(result.Detail) > 16*len(node.States) {
		t.Errorf("%d states take %d bytes", len(node.States), len(result.Detail))
	}
}

func TestAnOversizedResultKeepsItsStatuses(t *testing.T) {
	noise := make([]byte, MaxDetail+1<<20)
	if _, err := rand.NewChaCha8([32]byte{}).Read(noise); err != nil {
		t.Fatal(err)
	}
	node := DecodeResult(EncodeResult(report.Node{Status: report.NodeChanged, States: []report.State{
		{Status: report.Changed, Changes: report.Changes{"stdout": noise}},
		{Status: report.Changed, Changes: report.Changes{"stdout": "short"}, Comment: "not \xff UTF-8"},
	}}))
	if len(node.States) != 2 || node.States[0].Changes["cut"] != true || node.States[1].Changes["stdout"] != "short" ||
		!strings.Contains(node.Warnings.Error(), "result limit") {
		t.Errorf("got %.500s", fmt.Sprint(node))
	}
}

func TestAnUnreadableDetailIsReported(t *testing.T) {
	var emptyStates bytes.Buffer
	writer, _ := flate.NewWriter(&emptyStates, flate.BestSpeed)
	if _, err := writer.Write(bytes.Repeat([]byte{0x22, 0}, maxDetailItems+1)); err != nil || writer.Close() != nil {
		t.Fatal(err)
	}
	for want, detail := range map[string][]byte{
		"corrupt": {0xff, 0xff}, "result limit": emptyStates.Bytes(), "version 2": deflate(&pb.Detail{Version: 2}),
	} {
		if node := DecodeResult(&pb.Result{Status: "ok", Detail: detail}); node.Status != report.NodeOK || !strings.Contains(node.Errors.Error(), want) {
			t.Errorf("want an error with %q: %+v", want, node)
		}
	}
}

func TestAddresses(t *testing.T) {
	if got, err := Addresses([]string{" a:1, b:2,", "[::1]:3"}); err != nil || !slices.Equal(got, []string{"a:1", "b:2", "[::1]:3"}) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, bad := range []string{"", "host", ":4515", "host:0", "host:99999", "https://host:4515", "a b:4515", "root@host:4515"} {
		if _, err := Addresses([]string{bad}); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

package enrol

import (
	"encoding/csv"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"kmaster/test/must"
)

func read(text string) (string, error) {
	hosts, err := ReadCSV("hosts.csv", strings.NewReader(text))
	if err == nil {
		err = Complete(hosts, Host{})
	}
	var found []string
	for _, h := range hosts {
		found = append(found, fmt.Sprintf("%s %s %v %s", h, h.ID, h.Roles, h.Provider))
	}
	return strings.Join(found, "|"), err
}

func TestCSVAsSpreadsheetsSaveIt(t *testing.T) {
	const plain = "host,roles,id,provider\nweb1,web edge,,aws\nadmin@10.0.0.5:2222,db,007,\n"
	for name, text := range map[string]string{
		"plain":         plain,
		"BOM and CRLF":  "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":            strings.ReplaceAll(plain, "\n", "\r"),
		"UTF-16":        must.Get(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(plain, ",", "\t"))),
		"semicolons":    "sep=;\nHost Name;ROLE;Node_ID;Provider;\n;;;;\nweb1;web,edge;;aws;\n\nadmin@10.0.0.5:2222;db;007\n;;;;",
		"a title":       "Our hosts,,\n\n" + plain + "# web3,web\n",
		"other columns": ",Notes,port,user,provider,id,roles,host\n,\"a, b\nc\",,, aws ,, \"web, edge\",web1\n,,2222,admin,,007,db,10.0.0.5",
	} {
		got, err := read(text)
		must.Succeed(t, err)
		must.Equal(t, name, got, "web1 web1 [web edge] aws|admin@10.0.0.5:2222 007 [db] ")
	}
}

func TestCSVErrorsHaveTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "hosts.csv: expected a header",
		"web1,web\nhost,roles\nweb2,web":    "hosts.csv:1: expected a header",
		"\nhost,rolse\na,b":                 `hosts.csv:2: unknown column "rolse"`,
		"host,role,roles\na,b,c":            "hosts.csv:1: the column roles is there twice",
		"host,roles\n,,\n":                  "hosts.csv:1: there is no host",
		"host,roles\r\n\r\na,web,db":        `hosts.csv:3: "db" is in a column with no heading`,
		"host,roles\n,web":                  "hosts.csv:2: this row has no host",
		"host,roles\na,\"web\nb,db":         "hosts.csv:2: extraneous or missing",
		"host,roles\na,w$b":                 `hosts.csv:2: a: the role "w$b" is invalid`,
		"host\na\nA":                        "hosts.csv:3: the host A is given twice; see line 2",
		"host,id\na,\nb,a":                  "hosts.csv:3: a and b would both have the ID a",
		"host,id\na,web*":                   `hosts.csv:2: a: the node ID "web*" is invalid`,
		"host\nfd00::1":                     "hosts.csv:2: fd00::1: this name cannot be a node's ID",
		"host,port\na,0":                    `hosts.csv:2: a: the port "0"`,
		"host,port\na:22,23":                "hosts.csv:2: \"a:22\" has another user or port",
		"host,user\na,-l":                   `hosts.csv:2: a: "-l" is not the name of a user`,
		"host\n-v":                          `hosts.csv:2: "-v" is not a host`,
		"host\na b\x1b":                     `hosts.csv:2: "a b\x1b" is not a host`,
		"host" + strings.Repeat("\na", 2e4): "past the limit of 10000 hosts",
		strings.Repeat("a", maxFile+1):      "past the size limit",
	} {
		_, err := read(text)
		must.FailWith(t, err, want)
	}
}

func TestWhatACSVWriterWritesIsRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringMatching(`[a-z0-9][a-z0-9_-]{0,8}`)
		var file strings.Builder
		writer := csv.NewWriter(&file)
		writer.Comma, writer.UseCRLF = rapid.SampledFrom([]rune(",;\t")).Draw(t, "separator"), rapid.Bool().Draw(t, "CRLF")
		rows, want := [][]string{{"Host", "Notes", "Roles"}}, []string{}
		for _, host := range rapid.SliceOfNDistinct(name, 1, 5, rapid.ID).Draw(t, "hosts") {
			roles := rapid.SliceOfNDistinct(name, 0, 3, rapid.ID).Draw(t, "roles")
			rows = append(rows, []string{host, rapid.String().Draw(t, "notes"), strings.Join(roles, rapid.SampledFrom([]string{" ", ",", "; "}).Draw(t, "between"))})
			want = append(want, fmt.Sprintf("%s %[1]s %v ", host, roles))
		}
		if err := writer.WriteAll(rows); err != nil {
			t.Fatal(err)
		}
		if got, err := read(file.String()); err != nil || got != strings.Join(want, "|") {
			t.Fatalf("%q gives %q, %v", file.String(), got, err)
		}
	})
}

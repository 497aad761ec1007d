package jobview

import (
	"bufio"
	"cmp"
	"encoding/xml"
	"fmt"

	"kmaster/internal/api/report"
	"kmaster/internal/ui/console"
)

// junitPrinter writes JUnit XML: a suite for each node, and a case for each state.
type junitPrinter struct {
	w      *bufio.Writer
	style  textStyle
	faulty bool // some case has failed
}

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Time     string      `xml:"time,attr"`
	Cases    []junitCase `xml:"testcase"`
	Orphans  string      `xml:"system-out,omitempty"`
	Warnings string      `xml:"system-err,omitempty"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Time    string        `xml:"time,attr,omitempty"`
	Failure *junitMessage `xml:"failure"`
	Error   *junitMessage `xml:"error"`
	Skipped *junitMessage `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func newJUnit(w *bufio.Writer, head Head) *junitPrinter {
	fmt.Fprint(w, xml.Header+"<testsuites name=\"kmaster\">\n")
	return &junitPrinter{w: w, style: textStyle{dryRun: head.DryRun, command: head.Command, call: head.Call}}
}

func (p *junitPrinter) node(id string, node report.Node) error { return p.write(p.suiteOf(id, node)) }

func (p *junitPrinter) suiteOf(id string, node report.Node) junitSuite {
	suite := junitSuite{Name: console.Line(id), Warnings: console.Text(node.Warnings.Error())}
	for _, line := range describeOrphans(node.Orphans) {
		suite.Orphans += "orphan: " + line + "\n"
	}
	total := 0.0
	for _, state := range node.States {
		total += state.DurationMS
		item := itemOf(state, p.style)
		detail := console.Text(item.Text + item.Diff)
		c := junitCase{Class: suite.Name, Name: console.Line(state.ID + " (" + item.Note + ")"), Time: seconds(state.DurationMS)}
		message := &junitMessage{Message: console.Text(cmp.Or(state.Comment, string(state.Status)))}
		switch state.Status {
		case report.OK:
		case report.Changed, report.Unknown:
			c.Output = item.Badge.Text + "\n" + detail
		case report.Skipped, report.Blocked:
			c.Skipped, suite.Skipped = message, suite.Skipped+1
		default:
			message.Text = detail
			c.Failure, suite.Failures = message, suite.Failures+1
		}
		suite.Cases = append(suite.Cases, c)
	}
	fine := node.Status == report.NodeOK || node.Status == report.NodeChanged
	if p.style.call && fine && len(node.States) == 0 {
		suite.Cases = append(suite.Cases, junitCase{Class: suite.Name, Name: "call", Output: console.Text(describeReturn(node))})
	}
	// Readers count cases, so a node that went wrong outside its states needs one for that.
	if len(node.Errors) > 0 || !fine && (node.Status != report.NodeFailed || suite.Failures == 0) {
		suite.addError("run", "the node's status is "+string(node.Status), node.Errors.Error())
	}
	suite.Time = seconds(total)
	return suite
}

// allow turns the failures and errors of a suite into skipped cases, which keep their texts and fail no build.
func (s *junitSuite) allow() {
	for i, c := range s.Cases {
		if fault := cmp.Or(c.Failure, c.Error); fault != nil {
			s.Cases[i].Failure, s.Cases[i].Error = nil, nil
			s.Cases[i].Skipped = &junitMessage{Message: "the step allows this: " + fault.Message, Text: fault.Text}
		}
	}
	s.Skipped, s.Failures, s.Errors = s.Skipped+s.Failures+s.Errors, 0, 0
}

func (s *junitSuite) addError(name, message, text string) {
	s.Errors++
	s.Cases = append(s.Cases, junitCase{Class: s.Name, Name: name, Error: &junitMessage{console.Line(message), console.Text(text)}})
}

func seconds(ms float64) string { return fmt.Sprintf("%.3f", ms/1000) }

func (p *junitPrinter) write(suite junitSuite) error {
	suite.Tests = len(suite.Cases)
	p.faulty = p.faulty || suite.Failures+suite.Errors > 0
	data, err := xml.MarshalIndent(suite, "  ", "  ")
	if err == nil {
		_, err = p.w.Write(append(data, '\n'))
	}
	return err
}

func (p *junitPrinter) end(job report.Job, _ statusCounts) error {
	// A job that was cancelled, or whose end is unknown, must not pass for the nodes that did report.
	if job.Error != "" || job.Status != report.JobSucceeded && !p.faulty {
		suite := junitSuite{Name: "kmaster", Time: seconds(0)}
		suite.addError("job", subjectOf(job)+" "+outcomeOf(job), job.Error)
		if err := p.write(suite); err != nil {
			return err
		}
	}
	_, err := p.w.WriteString("</testsuites>\n")
	return err
}

package fleet

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"kmaster/cmd/kmaster/internal/connect"
	"kmaster/internal/api/client"
	"kmaster/internal/base/suggest"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
)

// skipReasons explains the master's words.
var skipReasons = map[string]string{
	"overlap": "the run before was still open",
	"missed":  "the masters were down, or had no quorum",
	"stopped": "the trigger had stopped",
	"loop":    "the trigger's own workflow had led to the event",
	"rate":    "too many events came from one node",
	"full":    "too many events were waiting",
	"unsafe":  "the event's texts would have been more than data",
	"changed": "the trigger was changed or removed while the event waited",
}

func triggersCommand() *cobra.Command {
	return listGroup("triggers", "List the triggers that start workflows, and resume one that has stopped",
		triggersListCommand, triggersShowCommand(), triggersResumeCommand())
}

func triggersListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the triggers of the fleet default, with their last and next run",
		Example: "  kmaster triggers list\n  kmaster triggers list -o json",
		Args:    cobra.NoArgs,
	}
	output := cli.AddOutput(cmd)
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, _ []string) error {
		triggers, err := master.Triggers(cmd.Context())
		if err != nil {
			return err
		}
		defer warnOfStops(cmd, triggers...)
		return listing[client.Trigger]{
			columns: []string{"NAME", "WHEN", "RUN", "STATUS", "LAST RUN", "RESULT", "NEXT RUN", "SKIPPED"},
			row:     triggerRow,
			none:    "No triggers are in force. Those under `triggers:` in top.sls.yaml are, once an apply has made the tree the fleet default.",
		}.print(cmd, output, triggers)
	})
	return cmd
}

func triggerRow(t client.Trigger) []string {
	last, result := "", ""
	if t.LastRun != nil {
		last, result = console.LocalTime(t.LastRun.Started), t.LastRun.Status
	}
	var skipped []string
	for _, skip := range t.Skipped {
		skipped = append(skipped, fmt.Sprintf("%d %s", skip.Count, skip.Reason))
	}
	return []string{t.Name, triggerWhen(t), t.Run, string(t.Status), last, result, triggerNext(t), strings.Join(skipped, ", ")}
}

func triggerWhen(t client.Trigger) string {
	switch {
	case t.Cron != "":
		return t.Cron + " " + cmp.Or(t.Timezone, "UTC")
	case t.Target != "":
		return t.Event + " on " + t.Target
	}
	return t.Event
}

func triggerNext(t client.Trigger) string {
	switch {
	case t.NextRun != nil:
		return console.LocalTime(*t.NextRun)
	case t.Waiting > 0:
		return console.Count(t.Waiting, "event") + " waiting"
	}
	return ""
}

func warnOfStops(cmd *cobra.Command, triggers ...client.Trigger) {
	for _, t := range triggers {
		if t.Status == client.TriggerStopped {
			cli.Warn(cmd, fmt.Sprintf("%s has stopped, because %s: see `kmaster triggers show %[1]s`, then `kmaster triggers resume %[1]s`", t.Name, t.Reason))
		}
	}
}

func triggerNames(ctx context.Context, master *client.Client) ([]cli.Candidate, error) {
	triggers, err := master.Triggers(ctx)
	return candidatesOf(triggers, func(t client.Trigger) (string, string) { return t.Name, string(t.Status) }), err
}

func findTrigger(ctx context.Context, master *client.Client, name string) (client.Trigger, error) {
	triggers, err := master.Triggers(ctx)
	if err != nil {
		return client.Trigger{}, err
	}
	var names []string
	for _, t := range triggers {
		names = append(names, t.Name)
	}
	if at := slices.Index(names, name); at >= 0 {
		return triggers[at], nil
	}
	return client.Trigger{}, fmt.Errorf("the fleet default has no trigger %.80q%s", name, suggest.DidYouMean(name, names))
}

func triggersShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show NAME",
		Short:   "Show a trigger's latest runs, and what it has skipped",
		Example: "  kmaster triggers show nightly",
		Args:    cobra.ExactArgs(1),
	}
	output := cli.AddOutput(cmd)
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, args []string) error {
		t, err := findTrigger(cmd.Context(), master, args[0])
		if err != nil {
			return err
		}
		defer warnOfStops(cmd, t)
		if output.IsJSON() {
			return cli.WriteJSON(cmd.OutOrStdout(), t)
		}
		return printTrigger(cmd.OutOrStdout(), t)
	})
	return cmd
}

func printTrigger(w io.Writer, t client.Trigger) error {
	facts := [][]string{
		{"When:", triggerWhen(t)}, {"Run:", t.Run}, {"Status:", string(t.Status)}, {"In force since:", console.LocalTime(t.Since)},
		{"Next run:", triggerNext(t)}, {"Runs:", strconv.FormatUint(t.RunCount, 10)},
	}
	runs := [][]string{{"STARTED", "FOR", "WORKFLOW", "RESULT"}}
	for _, run := range t.Runs {
		runs = append(runs, []string{console.LocalTime(run.Started), describeOccurrence(run.Occurrence), run.Workflow, withDetail(run.Status, run.Error)})
	}
	skips := [][]string{{"SKIPPED", "FIRST", "LAST", "WHY"}}
	for _, skip := range t.Skipped {
		why := withDetail(cmp.Or(skipReasons[skip.Reason], skip.Reason), skip.Detail)
		skips = append(skips, []string{strconv.FormatUint(skip.Count, 10), console.LocalTime(skip.First.Time), describeOccurrence(skip.Last), why})
	}
	err := printTable(w, facts)
	for _, table := range [][][]string{runs, skips} {
		if len(table) > 1 && err == nil {
			fmt.Fprintln(w)
			err = printTable(w, table)
		}
	}
	return err
}

func withDetail(text, detail string) string {
	if detail == "" {
		return text
	}
	return text + ": " + detail
}

func describeOccurrence(o client.Occurrence) string {
	text := strings.TrimSpace(console.LocalTime(o.Time) + " " + o.Type)
	if o.Node != "" {
		text += " on " + o.Node
	}
	return text
}

func triggersResumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "resume NAME",
		Short:   "Let a trigger that has stopped go on, from its next occurrence",
		Example: "  kmaster triggers resume nightly",
		Args:    cobra.ExactArgs(1),
	}
	output := cli.AddOutput(cmd)
	connect.Run(cmd, func(cmd *cobra.Command, master *client.Client, args []string) error {
		t, err := findTrigger(cmd.Context(), master, args[0])
		if err == nil {
			err = master.ResumeTrigger(cmd.Context(), t.Name)
		}
		if err != nil {
			return err
		}
		line := "Resumed " + t.Name + "."
		if t.Status != client.TriggerStopped {
			line = t.Name + " had not stopped."
		}
		return printResult(cmd, output, map[string]string{"resumed": t.Name}, line)
	})
	return cmd
}

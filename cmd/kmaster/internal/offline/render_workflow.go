package offline

import (
	"context"
	"fmt"
	"io"
	"strings"

	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
)

// printWorkflow shows a workflow's steps in the order in which they start.
func (o *renderOptions) printWorkflow(ctx context.Context, compiler Compiler, names []string, stdout, stderr io.Writer) error {
	if len(names) > 1 || o.id+o.role+o.provider+o.grains+o.file != "" || o.showSecrets {
		return cli.Usagef("a workflow is rendered by itself, for no node, and with its secrets masked")
	}
	compiled := compiler.PreviewWorkflow(ctx, names[0])
	if len(compiled.MadeUp) > 0 {
		fmt.Fprintln(stderr, "warning:", console.Line("rendering with "+compiled.DescribeMadeUp()+"; --set gives others"))
	}
	err := append(compiled.Problems, compiled.Unsure...).Err()
	if err != nil {
		return err
	}
	for _, warning := range compiled.Warnings {
		fmt.Fprintln(stderr, "warning:", console.Line(warning.Error()))
	}
	var out strings.Builder
	list := value.NewList()
	for i, step := range compiled.Steps {
		args := StepArguments(compiled.Steps, i)
		fmt.Fprintf(&out, "%s: %s  # %s\n", console.Line(step.ID), step.Function, console.Line(step.Pos.String()))
		for key, v := range args.All() {
			writeArg(&out, value.Str(key), v)
		}
		out.WriteByte('\n')
		entry := value.NewDict("id", step.ID, "sls", step.SLS, "function", step.Function, "name", step.Name, "arguments", args)
		list.Items = append(list.Items, entry)
	}
	text := out.String() + console.Count(len(compiled.Steps), "step")
	if o.output.IsJSON() {
		if text, err = codec.JSON(list, codec.JSONOptions{Indent: 2, ASCII: console.IsTerminal(stdout)}); err != nil {
			return err
		}
	}
	_, err = fmt.Fprintln(stdout, text)
	return err
}

package offline

import (
	"fmt"
	"io"
	"strings"

	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/internal/ui/cli"
	"kmaster/internal/ui/console"
)

func printWarnings(w io.Writer, compiled Compiled) {
	if len(compiled.SLS) == 0 {
		fmt.Fprintln(w, "warning: the top file gives this profile nothing")
	}
	for _, chunk := range compiled.Chunks {
		for _, warning := range chunk.Warnings {
			fmt.Fprintln(w, "warning:", console.Line(compiled.Renderer.ScrubProblems(warning).Error()))
		}
	}
}

func printNames(w io.Writer, compiled Compiled, asJSON bool) error {
	if asJSON {
		return cli.WriteJSON(w, compiled.SLS)
	}
	for _, name := range compiled.SLS {
		if _, err := fmt.Fprintln(w, console.Line(name)); err != nil {
			return err
		}
	}
	return nil
}

func printLowstate(w io.Writer, chunks []*sls.Chunk) error {
	text, err := codec.JSON(sls.Lowstate(chunks), codec.JSONOptions{Indent: 2, ASCII: console.IsTerminal(w)})
	if err == nil {
		_, err = fmt.Fprintln(w, text)
	}
	return err
}

func printStates(w io.Writer, chunks []*sls.Chunk) error {
	var out strings.Builder
	for _, c := range chunks {
		fmt.Fprintf(&out, "%s: %s  # %s\n", console.Line(c.ID), console.Line(c.FunctionName()), console.Line(c.Pos.String()))
		if c.Name != c.ID {
			writeArg(&out, "name", c.Name)
		}
		for key, v := range c.Args.All() {
			writeArg(&out, value.Str(key), v)
		}
		out.WriteByte('\n')
	}
	fmt.Fprintln(&out, console.Count(len(chunks), "state"))
	_, err := io.WriteString(w, out.String())
	return err
}

func writeArg(out *strings.Builder, key string, v value.Value) {
	text := value.Str(v)
	if !strings.Contains(text, "\n") {
		fmt.Fprintf(out, "  %s: %s\n", console.Line(key), console.Line(text))
		return
	}
	fmt.Fprintf(out, "  %s: |\n", console.Line(key))
	for line := range strings.Lines(text) {
		fmt.Fprintf(out, "    %s\n", console.Text(strings.TrimSuffix(line, "\n")))
	}
}

// withoutSecrets returns the chunks with all that may be made from a secret masked.
func withoutSecrets(compiled Compiled) []*sls.Chunk {
	chunks := make([]*sls.Chunk, len(compiled.Chunks))
	for i, chunk := range compiled.Chunks {
		chunks[i] = chunk
		if !chunk.Sensitive {
			continue
		}
		hidden := *chunk
		hidden.ID, hidden.Name = compiled.Renderer.Scrub(chunk.ID), compiled.Renderer.Scrub(chunk.Name)
		hidden.Args = value.NewDict()
		for key, v := range chunk.Args.All() {
			hidden.Args.Set(compiled.Renderer.Scrub(value.Str(key)), compiled.Renderer.ScrubValue(v))
		}
		chunks[i] = &hidden
	}
	return chunks
}

package x509

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// maxFile leaves room for a long revocation list.
const maxFile = 32 << 20

func readSmall(view host.View, name string) (string, error) {
	content, err := view.Open(name)
	if err != nil {
		return "", err
	} else if content.Size > maxFile {
		return "", fmt.Errorf("%s is past the limit of 32 MiB", name)
	}
	return content.Read()
}

func isPEM(text string) bool { return strings.Contains(text, "-----BEGIN ") }

func isPath(given string) bool { return path.IsAbs(given) && !isPEM(given) }

// material returns what an argument stands for: a file's content, a PEM text, or DER in Base64. Errors quote only a path.
func material(view host.View, given string) (string, error) {
	if isPath(given) {
		return readSmall(view, given)
	} else if isPEM(given) {
		return given, nil
	}
	der, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(strings.Join(strings.Fields(given), ""), "b64:"))
	if err != nil || len(der) == 0 {
		return "", errors.New("want an absolute path, a PEM text, or DER in Base64")
	}
	return string(der), nil
}

// load reads an argument's material with parse.
func load[T any](view host.View, argument, given string, parse func(text string) (T, error)) (found T, err error) {
	text, err := material(view, given)
	if err == nil {
		found, err = parse(text)
	}
	if err != nil {
		return found, &arguments.Error{Name: argument, Err: err}
	}
	return found, nil
}

var pemBlock = regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]+)-----\s*(?:Proc-Type: 4,ENCRYPTED\s*DEK-Info: ((?:DES-[A-Z0-9-]+,[0-9A-F]{16})|(?:[A-Z0-9-]+,[0-9A-F]{32})))?(.*?)-----END ([A-Z0-9 ]+)-----`)

// blocksOf also finds blocks whose line breaks are lost or escaped, as after a trip through the mine and YAML.
// It returns none if any is damaged.
func blocksOf(text string) (blocks []*pem.Block) {
	for _, match := range pemBlock.FindAllStringSubmatch(strings.ReplaceAll(text, `\n`, "\n"), -1) {
		der, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(match[3]), ""))
		if err != nil || match[1] != match[4] {
			return nil
		}
		block := &pem.Block{Type: match[1], Bytes: der}
		if match[2] != "" {
			block.Headers = map[string]string{"Proc-Type": "4,ENCRYPTED", "DEK-Info": match[2]}
		}
		blocks = append(blocks, block)
	}
	if len(blocks) != strings.Count(text, "-----BEGIN ") {
		return nil
	}
	return blocks
}

func formatBlocks(blocks []*pem.Block) string {
	var text []byte
	for _, block := range blocks {
		text = append(text, pem.EncodeToMemory(block)...)
	}
	return string(text)
}

// blockOf returns the first block whose type ends so, or else takes the text for DER.
func blockOf(text, kind string) *pem.Block {
	for _, block := range blocksOf(text) {
		if strings.HasSuffix(block.Type, kind) {
			return block
		}
	}
	return &pem.Block{Bytes: []byte(text)}
}

func requireBlocks(text string) ([]*pem.Block, error) {
	if blocks := blocksOf(text); blocks != nil {
		return blocks, nil
	}
	return nil, errors.New("it is no valid PEM text")
}

type pemFile struct {
	output
	Text string `arg:"text,required" doc:"The PEM text, or the path of a file that has it. All its blocks are written."`
}

func (p *pemFile) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	if p.Encoding != "pem" {
		return state.Plan{}, arguments.Invalid("encoding", "this state writes only pem")
	}
	return p.plan(ctx, env, "file", func(string, *files.Spec) (string, []string, error) {
		blocks, err := load(env.Host.View, "text", p.Text, requireBlocks)
		return formatBlocks(blocks), []string{"content"}, err
	})
}

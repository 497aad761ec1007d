package funcs

import (
	"context"
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"

	"kmaster/internal/salt/value"
)

func hashutilFunctions() []Definition {
	define := func(name, summary string, create func() any) Definition {
		return Definition{Name: name, Summary: summary, Effect: Pure, Transforms: true, New: create}
	}
	fixedDigest := func(checksum string) Definition {
		d := define("hashutil."+checksum+"_digest", "Returns the "+checksum+" hash of a text.", Defaults(digest{Checksum: checksum}))
		d.Order = "instr"
		return d
	}
	return []Definition{
		define("hashutil.digest", "Returns a hash of a text.", Defaults(digest{Checksum: "md5"})),
		fixedDigest("md5"),
		fixedDigest("sha256"),
		fixedDigest("sha512"),
		define("hashutil.hmac_compute", "Returns the SHA-256 HMAC of a text.", Defaults(hmacCompute{})),
		define("hashutil.base64_b64encode", "Encodes a text in Base64.", Defaults(base64Encode{encode: encodeBase64})),
		define("hashutil.base64_encodestring", "Encodes a text in lines of Base64.", Defaults(base64Encode{encode: encodeBase64Lines})),
		{Name: "hashutil.base64_b64decode", Aliases: []string{"hashutil.base64_decodestring"}, Summary: "Decodes Base64.",
			Effect: Pure, Transforms: true, Decodes: "instr", New: Defaults(base64Decode{})},
	}
}

type digest struct {
	Text     string `arg:"instr,required"`
	Checksum string `arg:"checksum"`
}

func (d *digest) Evaluate(context.Context, *Env) (value.Value, error) {
	switch d.Checksum {
	case "md5":
		return fmt.Sprintf("%x", md5.Sum([]byte(d.Text))), nil
	case "sha256":
		return fmt.Sprintf("%x", sha256.Sum256([]byte(d.Text))), nil
	case "sha512":
		return fmt.Sprintf("%x", sha512.Sum512([]byte(d.Text))), nil
	}
	return nil, fmt.Errorf("the checksum %q is not supported; use md5, sha256 or sha512", d.Checksum)
}

type hmacCompute struct {
	Text string `arg:"string,required"`
	Key  string `arg:"shared_secret,required"`
}

func (h *hmacCompute) Evaluate(context.Context, *Env) (value.Value, error) {
	mac := hmac.New(sha256.New, []byte(h.Key))
	mac.Write([]byte(h.Text))
	return hex.EncodeToString(mac.Sum(nil)), nil
}

type base64Encode struct {
	Text string `arg:"instr,required"`

	encode func(string) string
}

func (b *base64Encode) Evaluate(context.Context, *Env) (value.Value, error) {
	return b.encode(b.Text), nil
}

type base64Decode struct {
	Text string `arg:"instr,required"`
}

func (b *base64Decode) Evaluate(context.Context, *Env) (value.Value, error) {
	data, err := base64.StdEncoding.DecodeString(b.Text)
	return string(data), err
}

func encodeBase64(text string) string {
	value.CheckText(base64.StdEncoding.EncodedLen(len(text)))
	return base64.StdEncoding.EncodeToString([]byte(text))
}

func encodeBase64Lines(text string) string {
	const lineLength = 76
	var lines strings.Builder
	for rest := encodeBase64(text); rest != ""; rest = rest[min(lineLength, len(rest)):] {
		lines.WriteString(rest[:min(lineLength, len(rest))] + "\n")
	}
	return lines.String()
}

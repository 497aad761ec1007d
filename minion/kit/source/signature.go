package source

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

// Signatures is the arguments that ask for OpenPGP signatures. The node's gpg checks them, with the keys that it has.
type Signatures struct {
	OfSource  signature `arg:"signature" doc:"The URL or path of a detached signature of the source, or True if the source has its own."`
	OfHash    signature `arg:"source_hash_sig" doc:"The same for the file of checksums."`
	ByAny     []string  `arg:"signed_by_any" doc:"Fingerprints of keys, of which one must have signed; by default any key of the keyring will do."`
	ByAll     []string  `arg:"signed_by_all" doc:"Fingerprints of keys that must all have signed."`
	Keyring   string    `arg:"keyring" doc:"A file with the only keys to use: an absolute path, or a name in gnupghome."`
	GnuPGHome string    `arg:"gnupghome" doc:"The folder with gpg's keys; by default ~/.gnupg."`
}

type signature struct {
	wanted   bool
	detached string
}

func (s *signature) UnmarshalValue(v value.Value) error {
	text, isText := value.AsString(v)
	if _, isFlag := v.(bool); !isText && !isFlag {
		return errors.New("want True, or the URL or path of a signature")
	}
	*s = signature{value.Truth(v), text}
	return nil
}

// Asked reports whether any signature is asked for.
func (s Signatures) Asked() bool { return s.OfSource.wanted || s.OfHash.wanted }

var fingerprintForm = regexp.MustCompile(`^([0-9A-F]{40}|[0-9A-F]{64})$`)

func plainFingerprint(text string) string { return strings.ToUpper(strings.ReplaceAll(text, " ", "")) }

// checkSigning refuses arguments that would seem to protect a source, and do not.
func (s Spec) checkSigning() error {
	signers := slices.Concat(s.Signed.ByAny, s.Signed.ByAll)
	if len(signers) > 0 && !s.Signed.Asked() {
		return arguments.Invalid("signature", "signed_by_any and signed_by_all need it, or source_hash_sig")
	}
	for _, signer := range signers {
		if !fingerprintForm.MatchString(plainFingerprint(signer)) {
			return fmt.Errorf("the signer %q is not the whole fingerprint of a key", signer)
		}
	}
	if s.Signed.OfHash.wanted && (s.SkipVerify || !strings.Contains(s.Hash, "/")) {
		return arguments.Invalid("source_hash_sig", "it needs a source_hash that is a file of checksums, and no skip_verify")
	}
	return nil
}

// signed returns a source once its signature has been checked.
func (s Spec) signed(ctx context.Context, env *state.Env, found Found) (Found, error) {
	found, err := found.Fetched(env)
	if err != nil {
		return found, err
	}
	sum, _, err := s.verify(ctx, env, found, s.Signed.OfSource)
	found.Content.Open = verified(found.Content.Open, found.URL, sum) // it is read again when it is written
	found.Unchecked = false
	return found, err
}

// verify checks a signature, and takes all that it rests on out of the cache if it fails. It returns the checksum of what gpg was given,
// and what is signed: the content itself, unless that has its own signature.
func (s Spec) verify(ctx context.Context, env *state.Env, found Found, how signature) (sum digest, signed host.Content, err error) {
	var detached Found
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("the signature of %s: %w", WithoutCredentials(found.URL), err),
				found.Discard(env), detached.Discard(env), Found{URL: strings.TrimSpace(s.Hash)}.Discard(env))
		}
	}()
	if env.Host.Staged() {
		return sum, signed, host.ErrStaged
	}
	dir, err := os.MkdirTemp("", host.TemporaryPrefix)
	if err != nil {
		return sum, signed, err
	}
	defer os.RemoveAll(dir)
	data, err := files.Temporary(dir, "", found.Content)
	if err != nil {
		return sum, signed, err
	}
	copied, err := openCached(data)
	if err == nil {
		sum, err = digest{algorithm: "sha256"}.of(copied)
	}
	if err != nil {
		return sum, signed, err
	}
	if how.detached == "" {
		signed, err = s.Signed.verifyInline(ctx, env, dir, data, copied)
		return sum, signed, err
	}
	detached, err = Spec{Source: how.detached, SkipVerify: true, Transfer: Transfer{Insecure: s.Insecure}}.Find(ctx, env)
	if err != nil {
		return sum, signed, err
	}
	name, err := files.Temporary(dir, "", detached.Content)
	if err == nil {
		err = s.Signed.gpg(ctx, env, dir, "--verify", "--", name, data)
	}
	signed = found.Content
	signed.Open = verified(signed.Open, found.URL, sum)
	return sum, signed, err
}

func (s Signatures) verifyInline(ctx context.Context, env *state.Env, dir, name string, content host.Content) (host.Content, error) {
	text, err := content.Read()
	if err != nil {
		return host.Content{}, err
	}
	if hasUnsignedText(text) {
		return host.Content{}, errors.New("the file has text outside the part that is signed")
	}
	output := path.Join(dir, "signed")
	if err := s.gpg(ctx, env, dir, "--max-output", fmt.Sprint(host.MaxText), "--output", output, "--verify", "--", name); err != nil {
		return host.Content{}, err
	}
	plain, err := os.ReadFile(output)
	return host.Text(string(plain)), err
}

// hasUnsignedText finds text around an armoured message, which gpg passes over.
func hasUnsignedText(text string) bool {
	before, rest, armoured := strings.Cut("\n"+text, "\n-----BEGIN PGP ")
	_, last, _ := strings.Cut(rest, "\n-----END PGP ")
	last = strings.TrimSpace(last)
	return armoured && (strings.TrimSpace(before) != "" || last != "SIGNATURE-----" && last != "MESSAGE-----")
}

// gpg runs a verification that fetches no key and writes nothing outside dir.
func (s Signatures) gpg(ctx context.Context, env *state.Env, dir string, args ...string) error {
	keys, err := s.keyOptions(ctx, env, dir)
	if err != nil {
		return err
	}
	// With --batch, gpg would stop at the first signature whose key it lacks.
	options := strings.Fields("gpg --no-options --no-tty --status-fd 1 --trust-model always --no-auto-key-retrieve --no-random-seed-file")
	result, err := tool.Query(ctx, env, process.Command{Argv: slices.Concat(options, keys, args)})
	if err != nil {
		return err
	}
	return s.judge(result)
}

func (s Signatures) keyOptions(ctx context.Context, env *state.Env, dir string) ([]string, error) {
	if s.GnuPGHome == "" {
		s.GnuPGHome = "~/.gnupg"
	}
	home, err := files.Path(ctx, env, "gnupghome", s.GnuPGHome)
	if err != nil {
		return nil, err
	}
	keyrings := []string{s.Keyring}
	if s.Keyring == "" {
		if _, err := env.Host.Stat(path.Join(home, "public-keys.d")); err == nil { // a database, which only gpg's daemon reads
			return []string{"--homedir", home}, env.Host.FlushEarlier()
		}
		keyrings = []string{"pubring.kbx", "pubring.gpg"}
	}
	for _, name := range keyrings {
		if !path.IsAbs(name) {
			name = path.Join(home, name)
		}
		// gpg gets a copy, so a dry run sees a keyring that an earlier state would write.
		content, err := env.Host.Open(name)
		if host.IsMissing(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		copied, err := files.Temporary(dir, ".gpg", content)
		return []string{"--homedir", dir, "--no-autostart", "--no-default-keyring", "--keyring", copied}, err
	}
	if s.Keyring != "" {
		return nil, state.Missing("the keyring %s does not exist", s.Keyring)
	}
	return nil, state.Missing("%s has no keyring; import the signer's key, or give keyring", home)
}

// judge goes by gpg's status lines. Its exit code would be 0 for a key that is revoked, and 2 if any one key is missing.
func (s Signatures) judge(result process.Result) error {
	signers, good, lacking := map[string]bool{}, false, ""
	for line := range strings.Lines(result.Stdout) {
		fields := strings.Fields(strings.TrimPrefix(line, "[GNUPG:] "))
		if len(fields) < 2 {
			continue
		}
		switch fields[0] {
		case "BADSIG":
			return errors.New("it does not match the content")
		case "GOODSIG":
			good = true
		case "VALIDSIG":
			if good {
				signers[fields[1]], signers[fields[len(fields)-1]] = true, true // a subkey, and its primary key
			}
			good = false
		case "NO_PUBKEY":
			lacking = fields[1]
		}
	}
	hasSigned := func(key string) bool { return signers[plainFingerprint(key)] }
	var refusal string
	switch absent := slices.DeleteFunc(slices.Clone(s.ByAll), hasSigned); {
	case len(signers) == 0:
		refusal = "no valid key has signed: " + strings.TrimSpace(result.Stderr)
	case len(absent) > 0:
		refusal = "no valid signature is by " + strings.Join(absent, ", ")
	case len(s.ByAny) > 0 && !slices.ContainsFunc(s.ByAny, hasSigned):
		refusal = "no valid signature is by a key of signed_by_any"
	default:
		return nil
	}
	if lacking != "" {
		return state.Missing("the keyring lacks %s, and %s", lacking, refusal)
	}
	return errors.New(refusal)
}

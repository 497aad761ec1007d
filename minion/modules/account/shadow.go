package account

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/system/process"
)

// maxPassword is libcrypt's limit, in bytes.
const maxPassword = 511

// credentials is the arguments that end up in /etc/shadow.
type credentials struct {
	Password        string  `arg:"password" doc:"The hash of the password, as in /etc/shadow."`
	HashPassword    bool    `arg:"hash_password" doc:"The password is plain text, to be hashed with SHA-512."`
	EnforcePassword bool    `arg:"enforce_password" doc:"Set the password even if the user has one already."`
	EmptyPassword   bool    `arg:"empty_password" doc:"Allow logging in with no password."`
	PasswordLock    *bool   `arg:"password_lock" doc:"Whether the password is locked; by default that is left alone."`
	Date            *day    `arg:"date" doc:"The day of the last change of password, as days since 1970 or a date."`
	MinDays         *int    `arg:"mindays" doc:"The least number of days between changes of password."`
	MaxDays         *int    `arg:"maxdays" doc:"The greatest number of days between changes of password."`
	WarnDays        *int    `arg:"warndays" doc:"Days of warning before the password expires."`
	InactDays       *int    `arg:"inactdays" doc:"Days after the password expires until the account is locked."`
	Expire          *expiry `arg:"expire" doc:"The day the account expires, as days since 1970 or a date; -1 for never. As in Salt, 0 leaves it alone; 1 or a past date expires the account."`
}

// day is a number of days since 1970.
type day int

// UnmarshalValue implements state.Unmarshaler.
func (d *day) UnmarshalValue(v value.Value) error {
	text := strings.TrimSpace(value.Str(v))
	days, err := strconv.Atoi(text)
	if date, dateErr := time.Parse(time.DateOnly, text); dateErr == nil {
		days = int(date.Unix() / (24 * 60 * 60))
	} else if err != nil {
		return errors.New("want a number of days since 1970, or a date such as 2030-12-31")
	}
	*d = day(days)
	return nil
}

// expiry is the day that an account expires.
type expiry day

// UnmarshalValue implements state.Unmarshaler. The first days of the calendar become day 1, since programs take 0 and -1 for never.
func (e *expiry) UnmarshalValue(v value.Value) error {
	err := (*day)(e).UnmarshalValue(v)
	if _, notDate := time.Parse(time.DateOnly, strings.TrimSpace(value.Str(v))); notDate == nil {
		*e = max(*e, 1)
	}
	return err
}

// shadow is a user's line, without the name.
type shadow struct {
	hash  string
	aging [6]string
}

// shadowKey is the key of the fact that predicts a user's line.
type shadowKey string

func readShadow(view host.View, name string) (shadow, error) {
	if predicted, ok := host.Fact[shadow](view, shadowKey(name)); ok {
		return predicted, nil
	}
	text, err := view.ReadFile("/etc/shadow")
	if err != nil {
		return shadow{}, err
	}
	for line := range strings.Lines(text) {
		if fields := strings.Split(line, ":"); len(fields) > 8 && fields[0] == name {
			return shadow{fields[1], [6]string(fields[2:8])}, nil
		}
	}
	return shadow{}, fmt.Errorf("%s is not in /etc/shadow, so its password cannot be managed here", name)
}

// planShadow adds the commands for the password and its aging. It returns the line as it will be, if that matters.
func (c credentials) planShadow(view host.View, w *work, name string, isNew bool) (*shadow, error) {
	entry := shadow{hash: "!", aging: [6]string{"?", "?", "?", "?", "?", "?"}} // useradd's defaults vary
	if !isNew {
		if c == (credentials{EnforcePassword: c.EnforcePassword, HashPassword: c.HashPassword}) {
			return nil, nil
		}
		var err error
		if entry, err = readShadow(view, name); err != nil {
			return nil, err
		}
	}
	if err := c.planPassword(w, name, &entry); err != nil {
		return nil, err
	}
	if err := c.planLock(w, name, &entry); err != nil {
		return nil, err
	}
	keys := []string{"date", "mindays", "maxdays", "warndays", "inactdays", "expire"}
	flags := []string{"--lastday=", "--mindays=", "--maxdays=", "--warndays=", "--inactive=", "--expiredate="}
	argv := []string{"chage"}
	for i, wanted := range []*int{(*int)(c.Date), c.MinDays, c.MaxDays, c.WarnDays, c.InactDays, (*int)(c.Expire)} {
		// Salt takes an expire of 0 for none given, where chage would lock the account.
		if wanted == nil || strconv.Itoa(*wanted) == cmp.Or(entry.aging[i], "-1") || (keys[i] == "expire" && *wanted == 0) {
			continue
		} else if *wanted < -1 {
			return nil, arguments.Invalid(keys[i], "want a number of days, or -1 for none")
		}
		entry.aging[i], w.changes[keys[i]] = strconv.Itoa(*wanted), *wanted
		argv = append(argv, flags[i]+entry.aging[i])
	}
	if len(argv) > 1 {
		w.run(name, argv...)
	}
	return &entry, nil
}

func (c credentials) planPassword(w *work, name string, entry *shadow) error {
	current, hash := entry.hash, c.Password
	if c.PasswordLock != nil && !strings.HasPrefix(hash, "!") && len(current) > 1 {
		current = strings.TrimPrefix(current, "!")
	}
	switch {
	case c.EmptyPassword:
		if current != "" && (current != "!" || c.PasswordLock == nil || !*c.PasswordLock) {
			entry.hash, w.changes["empty_password"] = "", true
			w.run(name, "passwd", "--delete")
		}
		return nil
	case c.EnforcePassword && !c.HashPassword && strings.HasPrefix(hash, "!") && c.PasswordLock != nil && !*c.PasswordLock:
		return arguments.Invalid("password_lock", "a password that starts with ! is locked; take the ! away, or leave out password_lock")
	case hash == "", !c.EnforcePassword && strings.Trim(current, "!*") != "":
		return nil
	case len(hash) > maxPassword:
		return arguments.Invalid("password", "it is past the limit of %d bytes", maxPassword)
	case c.HashPassword && sha512Crypt(c.Password, current) == current:
		return nil
	case c.HashPassword:
		hash = sha512Crypt(c.Password, "$6$"+rand.Text())
	case strings.ContainsAny(hash, ":\n\r\x00"):
		return arguments.Invalid("password", "a hash has no colon or line break; for plain text set hash_password: True")
	}
	if hash != current {
		entry.hash, w.changes["passwd"] = hash, "XXX-REDACTED-XXX"
		entry.aging[0] = "?" // chpasswd sets the date
		w.commands = append(w.commands, process.Command{Argv: []string{"chpasswd", "--encrypted"}, Stdin: name + ":" + hash + "\n"})
	}
	return nil
}

func (c credentials) planLock(w *work, name string, entry *shadow) error {
	switch {
	case c.PasswordLock == nil || *c.PasswordLock == strings.HasPrefix(entry.hash, "!"):
		return nil
	case *c.PasswordLock:
		entry.hash = "!" + entry.hash
		w.run(name, "usermod", "--lock")
	case strings.Trim(entry.hash, "!") == "":
		return arguments.Invalid("password_lock", "%s has no password to unlock; give one, or set empty_password: True", name)
	default:
		entry.hash = entry.hash[1:]
		w.run(name, "usermod", "--unlock")
	}
	w.changes["password_lock"] = *c.PasswordLock
	return nil
}

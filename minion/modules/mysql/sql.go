package mysql

import (
	"regexp"
	"strings"

	"kmaster/internal/salt/arguments"
)

// ownMode makes the server read our statements as they are quoted, whatever mode it has.
const ownMode = "SET SESSION sql_mode = IF(@@sql_mode LIKE '%NO_AUTO_CREATE_USER%', 'STRICT_ALL_TABLES,NO_AUTO_CREATE_USER', 'STRICT_ALL_TABLES');\n"

// identifier quotes a name for SQL.
func identifier(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// literal quotes a text for SQL.
func literal(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `''`, "\n", `\n`, "\r", `\r`, "\x00", `\0`, "\x1a", `\Z`).Replace(text) + "'"
}

var plainWord = regexp.MustCompile(`^\w*$`)

// checkWord refuses a text that cannot stand in SQL without quotes.
func checkWord(argument, text string) error {
	if !plainWord.MatchString(text) {
		return arguments.Invalid(argument, "want only letters, digits and _")
	}
	return nil
}

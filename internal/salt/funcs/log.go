package funcs

func logFunctions() []Definition {
	return []Definition{{
		Name: "log.debug", Aliases: []string{"log.trace", "log.info", "log.warning", "log.error", "log.critical", "log.exception"},
		Summary: "Returns True.", Effect: Pure, New: Defaults(constant{true}),
		NoEffect: map[string]string{"message": "Templates write no log, since a message may hold a secret."},
	}}
}

package jinja

import (
	"time"

	"kmaster/internal/jinja/internal/saltext"
)

// Strftime formats a time as the filter of that name does.
func Strftime(moment time.Time, layout string) (string, error) {
	return saltext.Strftime(moment, layout)
}

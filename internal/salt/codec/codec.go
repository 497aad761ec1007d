// Package codec reads and writes values as YAML, JSON and INI.
//
// It reads YAML by Salt's rules: YAML 1.1 scalars, decimal leading zeros, dates as text, ordered mappings and no
// repeated keys. It writes each format byte for byte as Salt does.
package codec

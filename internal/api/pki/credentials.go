package pki

import "go.yaml.in/yaml/v4"

// Credentials is a user's config file, such as admin.yaml.
type Credentials struct {
	Master string `yaml:"master"` // addresses, separated by commas
	CA     string `yaml:"ca"`     // PEM, like the rest
	Cert   string `yaml:"cert"`
	Key    string `yaml:"key"`
}

// Encode returns the file, under a comment of one line.
func (c Credentials) Encode(comment string) ([]byte, error) {
	data, err := yaml.Marshal(c)
	return append([]byte("# "+comment+"\n"), data...), err
}

package wire

// MaxReencrypted bounds the values in one request to re-encrypt them.
const MaxReencrypted = 1000

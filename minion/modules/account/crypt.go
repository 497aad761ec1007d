package account

import (
	"bytes"
	"crypto/sha512"
	"regexp"
	"strconv"
)

const (
	cryptAlphabet = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	defaultRounds = 5000
)

// A hash with ten million rounds or more does not match, and so is replaced rather than checked on every run.
var cryptSetting = regexp.MustCompile(`^\$6\$(?:rounds=(\d{4,7})\$)?([^$]{0,16})`)

// sha512Crypt is crypt(3) for $6$, with the salt and rounds of setting. For another scheme it returns "*0", as crypt does.
// Hashing here lets a plan check a password, and keeps it away from other processes.
func sha512Crypt(password, setting string) string {
	parts := cryptSetting.FindStringSubmatch(setting)
	if parts == nil {
		return "*0"
	}
	rounds, err := strconv.Atoi(parts[1])
	if err != nil {
		rounds = defaultRounds
	}
	key, salt := []byte(password), []byte(parts[2])
	alternate := digest(key, salt, key)
	seed := [][]byte{key, salt, stretch(alternate, len(key))}
	for bits := len(key); bits > 0; bits >>= 1 {
		seed = append(seed, [][]byte{key, alternate}[bits&1])
	}
	sum := digest(seed...)
	key = stretch(digest(bytes.Repeat(key, len(key))), len(key))
	salt = stretch(digest(bytes.Repeat(salt, 16+int(sum[0]))), len(salt))
	for round := range rounds {
		input := [][]byte{sum, salt, key, key}
		if round%2 == 1 {
			input[0], input[3] = key, sum
		}
		if round%3 == 0 {
			input[1] = nil
		}
		if round%7 == 0 {
			input[2] = nil
		}
		sum = digest(input...)
	}
	return parts[0] + "$" + encodeSum(sum)
}

func digest(parts ...[]byte) []byte {
	sum := sha512.Sum512(bytes.Join(parts, nil))
	return sum[:]
}

func stretch(sum []byte, size int) []byte { return bytes.Repeat(sum, size/len(sum)+1)[:size] }

// encodeSum writes the bytes in the scheme's shuffled order, six bits at a time from the low end.
func encodeSum(sum []byte) string {
	var text []byte
	emit := func(bits, count int) {
		for ; count > 0; count, bits = count-1, bits>>6 {
			text = append(text, cryptAlphabet[bits&63])
		}
	}
	for i := range 21 {
		at := func(n int) int { return int(sum[i+21*((i+n)%3)]) }
		emit(at(0)<<16|at(1)<<8|at(2), 4)
	}
	emit(int(sum[63]), 2)
	return string(text)
}

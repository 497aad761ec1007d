// Package random draws the numbers that Python's random module draws from a seed, so that a node keeps the minute of
// its cron job when it leaves Salt. It is the Mersenne Twister, and not fit for secrets.
package random

import (
	"crypto/sha512"
	"math/big"
	"math/bits"
)

const size, shift = 624, 397

// Source is a generator.
type Source struct {
	state [size]uint32
	next  int
}

// FromText is random.Random(text).
func FromText(text string) *Source {
	sum := sha512.Sum512([]byte(text))
	return FromNumber(new(big.Int).SetBytes(append([]byte(text), sum[:]...)))
}

// FromNumber is random.Random(seed).
func FromNumber(seed *big.Int) *Source {
	digits := seed.Bytes()
	key := make([]uint32, max(1, (len(digits)+3)/4))
	for i := range digits {
		key[i/4] |= uint32(digits[len(digits)-1-i]) << (i % 4 * 8)
	}
	s := &Source{}
	mixed := func(i int) uint32 { return s.state[i-1] ^ s.state[i-1]>>30 }
	s.state[0] = 19650218
	for i := 1; i < size; i++ {
		s.state[i] = mixed(i)*1812433253 + uint32(i)
	}
	at := 1
	put := func(word uint32) {
		s.state[at] = word
		at++
		if at == size {
			s.state[0], at = word, 1
		}
	}
	for i := range max(size, len(key)) {
		put((s.state[at] ^ mixed(at)*1664525) + key[i%len(key)] + uint32(i%len(key)))
	}
	for range size - 1 {
		put((s.state[at] ^ mixed(at)*1566083941) - uint32(at))
	}
	s.state[0] = 1 << 31
	return s
}

func (s *Source) word() uint32 {
	i := s.next
	s.next = (i + 1) % size
	joined := s.state[i]&(1<<31) | s.state[s.next]&(1<<31-1)
	y := s.state[(i+shift)%size] ^ joined>>1 ^ joined&1*0x9908b0df
	s.state[i] = y
	y ^= y >> 11
	y ^= y << 7 & 0x9d2c5680
	y ^= y << 15 & 0xefc60000
	return y ^ y>>18
}

// IntN is randrange(n), for an n above 0.
func (s *Source) IntN(n int) int {
	width := bits.Len64(uint64(n))
	for {
		drawn := uint64(s.word() >> max(32-width, 0))
		if width > 32 {
			drawn |= uint64(s.word()>>(64-width)) << 32
		}
		if drawn < uint64(n) {
			return int(drawn)
		}
	}
}

// Sample is sample(range(n), k), with the numbers that intN draws.
func Sample(intN func(int) int, n, k int) []int {
	// Python draws in one of two ways, by which takes it less memory.
	setSize := 21
	if k > 5 {
		table := 1
		for table < 3*k {
			table *= 4
		}
		setSize += table
	}
	picked := make([]int, 0, k)
	if n > setSize {
		for seen := map[int]bool{}; len(picked) < k; {
			if drawn := intN(n); !seen[drawn] {
				seen[drawn], picked = true, append(picked, drawn)
			}
		}
		return picked
	}
	pool := make([]int, n)
	for i := range pool {
		pool[i] = i
	}
	for left := n; len(picked) < k; left-- {
		drawn := intN(left)
		picked, pool[drawn] = append(picked, pool[drawn]), pool[left-1]
	}
	return picked
}

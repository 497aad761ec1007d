package auth

func RuleCount() int { return len(rules) }

func (g *Guard) OpenStreams() (open int) {
	for range g.streams.Range {
		open++
	}
	return open
}

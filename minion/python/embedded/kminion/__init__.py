"""The Python half of kminion's bridge. The Go half is the package above, which also describes the messages."""

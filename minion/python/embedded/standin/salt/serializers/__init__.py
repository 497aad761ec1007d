"""Salt's serializers."""

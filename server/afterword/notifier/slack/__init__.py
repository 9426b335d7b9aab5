"""Conversations in Slack: acting on what people do there, and showing them the answers."""

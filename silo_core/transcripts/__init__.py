"""Conversations in the forms of OpenAI and Anthropic, in and out."""

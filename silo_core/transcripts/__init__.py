"""Import and export conversations in the OpenAI and Anthropic message formats."""

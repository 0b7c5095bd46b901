"""The same GPT-2 training step in other frameworks, each set up for its best speed."""

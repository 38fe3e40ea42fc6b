"""Text from a model, made safe for a terminal."""


def printable(text: str) -> str:
    """`text` with its control characters spelt out, so that none reaches the terminal as a command."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)

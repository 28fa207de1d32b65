"""The engine as users meet it: with their terms and corrections, descriptions, and help with unknown answers."""

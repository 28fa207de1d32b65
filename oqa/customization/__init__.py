"""What users add to a store: their own terms, and corrections of answers."""

"""Several sources a row: what each confuses, which repeat each other, and how good they are."""

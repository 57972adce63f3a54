"""What every layer uses: schemas, identifiers, errors, folders and the plumbing of compiled loops."""

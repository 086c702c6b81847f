"""What the `dynsrm` command does."""

"""What the Snakefile and its scripts need: names of stored files, hashes, job handling."""

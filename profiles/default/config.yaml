# Stored files are named by a hash of all that decides them, so a missing or older file is the
# only reason to rerun.
rerun-triggers: mtime
# A killed run resumes with the same command. The Snakefile takes a lock that dies with the run.
rerun-incomplete: true
nolock: true
# The jobs are small and alike: solving an integer program to order them costs more than it saves.
scheduler: greedy
# A crashed or killed job runs again, and one experiment's failure does not stop the others.
retries: 2
keep-going: true

"""Where trajectories come from: users' files, and simulators."""

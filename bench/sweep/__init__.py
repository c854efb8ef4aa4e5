"""Many runs by one command: here, or on Slurm."""
